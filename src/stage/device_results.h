/* Decodes shots that another library holds in a device's memory into results there. */
#ifndef QB_STAGE_DEVICE_RESULTS_H
#define QB_STAGE_DEVICE_RESULTS_H

#include "stage/pipeline.h"

/* The pipeline's driver must have `adopt`. `error_table` starts as {0}. The first call fills it,
 * and later calls with the same device and model use it again. */
qb_status qb_decode_device_arrays(qb_pipeline *pipeline, qb_stage *stage, qb_array *error_table,
                                  const uint8_t *shots, size_t num_shots,
                                  const qb_results *results);

#endif
