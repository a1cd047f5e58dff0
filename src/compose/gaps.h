/* Composites that act on the gaps which another stage has written. */
#ifndef QB_COMPOSE_GAPS_H
#define QB_COMPOSE_GAPS_H

#include "stage/stage.h"

/* Makes every gap finite. A search that meets no rival says nothing of the gap, but the heavier a
 * shot is and the longer each of its solutions took, the more often it fails. The
 * estimate is on the scale of `fault_weight`, the mean weight of a fault in nats. */
qb_status qb_estimate_gaps(qb_stage *inner, double fault_weight, qb_arena *arena, qb_stage **stage);

/* Leaves a shot unconverged if its gap is under `least_gap` nats, so that it can be escalated. */
qb_status qb_doubt_close_calls(qb_stage *inner, double least_gap, qb_arena *arena,
                               qb_stage **stage);

#endif
