#ifndef QB_GPU_BANKS_H
#define QB_GPU_BANKS_H

#include "gpu/plan.h"

/* Reorders the messages within each row, which min-sum does not notice, so that those that
 * neighbouring threads touch together lie in different banks of local memory. */
qb_status qb_spread_over_banks(qb_plan *plan, const qb_model *model, qb_arena *arena);

#endif
