/* The look-up answers the empty syndrome and that of each single variable from a table. BP can
 * settle on a heavy solution for such a shot, which on a small code would be most of its failures.
 */
#ifndef QB_LOOKUP_LOOKUP_H
#define QB_LOOKUP_LOOKUP_H

#include "relay/problem.h"
#include "stage/stage.h"

/* Makes a composite that looks shots up, and gives the others to `inner`. The table's classes hold
 * only for the model's priors. So shots with their own all go to `inner` first, and a single
 * variable replaces its answer if that is lighter.
 *
 * A looked-up shot's posteriors are its priors, negated for the answer's variables. They need a
 * batch that is on the host and has variables. */
qb_status qb_add_lookup(const qb_problem *problem, qb_stage *inner, qb_device *device,
                        qb_arena *arena, qb_stage **stage);

#endif
