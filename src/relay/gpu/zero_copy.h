/* Decodes a few shots with one call into the driver. The kernel reads them from the host's memory
 * and writes their records there, and the host watches the records in place of the queue. */
#ifndef QB_RELAY_GPU_ZERO_COPY_H
#define QB_RELAY_GPU_ZERO_COPY_H

#include "relay/gpu/engine.h"

bool qb_can_decode_directly(const qb_gpu_engine *engine, const qb_batch *batch,
                            qb_record_layout record);

/* The kernel may still be on its way out afterwards, but touches the buffers no more. */
qb_status qb_decode_directly(qb_gpu_engine *engine, qb_batch *batch, qb_record_layout record);

#endif
