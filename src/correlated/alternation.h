/* An alternation is a composite that passes over a model's halves in turn. Correlated decoding has
 * two. *Screening* ends a shot as soon as enough passes agree, and leaves any shot in doubt
 * unconverged. A *contest* runs all its passes, and splices their solutions into the lightest.
 * docs/algorithm.md defines both. */
#ifndef QB_CORRELATED_ALTERNATION_H
#define QB_CORRELATED_ALTERNATION_H

#include "correlated/halves.h"
#include "correlated/settings.h"
#include "stage/stage.h"

typedef struct qb_alternation_plan {
    const qb_halves *halves;
    qb_array tables;
    qb_correlated_settings settings;
    bool is_contest, has_shot_priors;
    /* These decode one half. All take each shot's priors but `first`, which has the marginal priors
     * unless the whole model's shots have their own. A model that is kept whole has no later[1]. */
    qb_stage *first, *later[2];
    /* Solves a half that the passes have left without a solution. NULL if none should. */
    qb_stage *finishers[2];
    size_t scratch_bytes; /* The most for one array. */
} qb_alternation_plan;

/* Half 1 decides too if it flips observables, or if the prediction is the errors themselves. */
static inline uint32_t qb_deciding_halves(const qb_halves *halves) {
    const bool both = halves->half[1].flips_observables || !halves->whole->num_observables;
    return both ? (uint32_t)halves->count : 1;
}

qb_status qb_alternation_stage(const qb_alternation_plan *plan, qb_arena *arena, qb_stage **stage);

#endif
