/* A queue's buffers for one chunk of shots or results. They grow on demand. */
#ifndef QB_DEVICE_QUEUE_H
#define QB_DEVICE_QUEUE_H

#include "relay/gpu/engine.h"

/* The contents are lost if the buffers grow. */
qb_status qb_staging_reserve(const qb_gpu_engine *engine, qb_gpu_staging *staging,
                             size_t host_bytes, size_t device_bytes);

/* Releases those of every queue. */
void qb_staging_release(qb_gpu_engine *engine);

#endif
