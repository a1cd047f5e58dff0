/* Decodes shots that are in the host's memory into results there. */
#ifndef QB_STAGE_HOST_RESULTS_H
#define QB_STAGE_HOST_RESULTS_H

#include "stage/pipeline.h"

/* `shots` is not NULL, even for a model without detectors. */
qb_status qb_decode_host_arrays(qb_pipeline *pipeline, qb_stage *stage, const uint8_t *shots,
                                size_t num_shots, const qb_results *results);

#endif
