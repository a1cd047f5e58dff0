/* Turns a batch's records into the user's results, in a device's memory. */
#ifndef QB_STAGE_DEVICE_RESULTS_H
#define QB_STAGE_DEVICE_RESULTS_H

#include "stage/stage.h"

/* Puts the table of results_operation.h on the device, where it stays until the device closes. */
qb_status qb_share_error_table(qb_device *device, const qb_model *model, qb_array *table);

/* The batch's first shot has row `first` of the results. The work joins the batch's queue. */
qb_status qb_write_device_results(const qb_stage *stage, qb_array error_table,
                                  const qb_batch *batch, size_t first, const qb_results *results);

#endif
