/* From the kernels' records to results that stay on the device. */
#ifndef QB_STAGE_DEVICE_RESULTS_H
#define QB_STAGE_DEVICE_RESULTS_H

#include "stage/host_results.h"

/* Checks the batch's addresses, and readies the kernel that the next function queues. */
qb_status qb_prepare_device_delivery(qb_gpu_engine *engine, const qb_batch *batch);
qb_status qb_deliver_on_device(const qb_gpu_engine *engine, const qb_batch *batch,
                               const qb_chunk *chunk);

#endif
