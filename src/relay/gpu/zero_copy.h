/* Decodes a few shots with one call into the driver. The kernel reads them from the host's memory
 * and writes their records there, and the host watches the records instead of the queue. */
#ifndef QB_RELAY_GPU_ZERO_COPY_H
#define QB_RELAY_GPU_ZERO_COPY_H

#include "relay/gpu/loaded.h"

bool qb_suits_zero_copy(const qb_loaded_kernel *loaded, const qb_problem *problem,
                        const qb_batch *batch);

/* The kernel may still be running on return, but it touches the batch's arrays no more. */
qb_status qb_decode_zero_copy(const qb_loaded_kernel *loaded, const qb_problem *problem,
                              const qb_batch *batch);

#endif
