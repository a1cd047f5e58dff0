/* Cuts a batch into chunks and keeps one in each queue. Copies then overlap with decoding, the next
 * chunk fills the device while the slowest shots of the last one finish, and memory is bounded. */
#ifndef QB_GPU_PIPELINE_H
#define QB_GPU_PIPELINE_H

#include "gpu/engine.h"

qb_status qb_pipeline_prepare(qb_gpu_engine *self);
qb_status qb_pipeline_decode(qb_engine *engine, qb_batch *batch);
void qb_pipeline_release(qb_gpu_engine *self);

#endif
