/* A composite that makes every gap finite. A search that meets no rival says nothing of the gap,
 * but the heavier a shot and the longer each of its solutions took, the more often it fails. */
#ifndef QB_COMPOSE_ESTIMATE_GAP_H
#define QB_COMPOSE_ESTIMATE_GAP_H

#include "stage/stage.h"

qb_status qb_estimate_gaps(qb_stage *inner, qb_arena *arena, qb_stage **stage);

#endif
