/* Samples shots, decodes them with any stage, and counts the failures. With a device, the shots
 * never leave it unless a stage needs the host. */
#ifndef QB_COMPOSE_COUNT_H
#define QB_COMPOSE_COUNT_H

#include "sample/sampler.h"
#include "stage/pipeline.h"

/* The counts start at 0. If `failing_shots` is NULL, `failing_capacity` must be 0. The two
 * arrays of the gap's bins come together. */
qb_status qb_sample_and_count(qb_pipeline *pipeline, qb_sampler *sampler, qb_stage *stage,
                              qb_shot_range shots, qb_counts *counts);

#endif
