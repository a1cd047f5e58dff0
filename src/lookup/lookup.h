/* The look-up is a stage that answers from a table. It knows the empty syndrome and that of each
 * single variable, and leaves every other shot unconverged. Its shots have the model's priors. */
#ifndef QB_LOOKUP_LOOKUP_H
#define QB_LOOKUP_LOOKUP_H

#include "relay/problem.h"
#include "stage/stage.h"

/* `next` is the stage for the other shots, whose batches this one takes. Posteriors are the
 * problem's priors, negated for the answer's variables, and need a batch on the host. */
qb_status qb_lookup_stage(const qb_problem *problem, const qb_stage *next, qb_device *device,
                          qb_arena *arena, qb_stage **stage);

#endif
