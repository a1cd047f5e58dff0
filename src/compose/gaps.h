/* Composites that act on the gaps which another stage has written. */
#ifndef QB_COMPOSE_GAPS_H
#define QB_COMPOSE_GAPS_H

#include "stage/stage.h"

/* Makes every gap finite. A search that meets no rival says nothing of the gap, but the heavier a
 * shot is and the longer each of its solutions took, the more often it fails. */
qb_status qb_estimate_gaps(qb_stage *inner, qb_arena *arena, qb_stage **stage);

/* Leaves a shot unconverged if its gap is under `least_gap` nats, so that it can be escalated. */
qb_status qb_doubt_close_calls(qb_stage *inner, double least_gap, qb_arena *arena,
                               qb_stage **stage);

#endif
