/* A pass decodes one half of some shots, with priors that follow from the other half's answer. */
#ifndef QB_CORRELATED_PASS_H
#define QB_CORRELATED_PASS_H

#include "compose/subset.h"
#include "correlated/state.h"
#include "stage/stage.h"

/* A batch of the whole model, and its shots' states, which are in the same space. */
typedef struct qb_split_batch {
    const qb_batch *whole;
    qb_array tables, states;
    qb_state_layout layout;
} qb_split_batch;

typedef struct qb_pass {
    qb_stage *stage; /* Decodes the half. */
    u32 side;
    bool takes_priors; /* If false, the stage has the model's marginal priors. */
    qb_conditions conditions;
    u32 other_at; /* The other half's record in the state, or 0 if the pass is not conditioned. */
} qb_pass;

/* Makes `part` a batch of the half for those shots, in the queue's scratch memory, and decodes it.
 */
qb_status qb_run_pass(const qb_split_batch *batch, const qb_pass *pass, qb_subset shots,
                      qb_batch *part);

/* Copies the pass's records into the shots' states, at word `at`. */
qb_status qb_keep_records(const qb_split_batch *batch, const qb_batch *part, qb_subset shots,
                          u32 at);

#endif
