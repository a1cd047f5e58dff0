/* Composites that act on the gaps and weights which another stage has written. */
#ifndef QB_COMPOSE_GAPS_H
#define QB_COMPOSE_GAPS_H

#include "stage/stage.h"

/* Makes every gap finite. A search that meets no rival says nothing of the gap, but the heavier a
 * shot is and the longer each of its solutions took, the more often it fails. The
 * estimate is on the scale of `fault_weight`, the mean weight of a fault in nats. */
qb_status qb_estimate_gaps(qb_stage *inner, double fault_weight, qb_arena *arena, qb_stage **stage);

/* In nats. A `most_weight` of 0 sets no limit. */
typedef struct qb_trust {
    double least_gap, most_weight;
} qb_trust;

/* Leaves a shot unconverged if its gap is under `least_gap` or its weight is over `most_weight`, so
 * that it can be escalated. */
qb_status qb_raise_doubts(qb_stage *inner, qb_trust trust, qb_arena *arena, qb_stage **stage);

#endif
