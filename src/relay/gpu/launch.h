/* One launch of the decoding kernel. */
#ifndef QB_RELAY_GPU_LAUNCH_H
#define QB_RELAY_GPU_LAUNCH_H

#include "stage/host_results.h"

typedef enum qb_launch_kind {
    QB_LAUNCH_FIRST,
    QB_LAUNCH_RESUMED,
    QB_LAUNCH_DIRECT, /* See direct.h. */
} qb_launch_kind;

size_t qb_groups_for(const qb_gpu_engine *engine, const qb_chunk *chunk);

qb_status qb_launch_chunk(const qb_gpu_engine *engine, const qb_batch *batch, const qb_chunk *chunk,
                          qb_launch_kind kind);

/* Waits for the queue, and meanwhile reports the batch's progress. */
qb_status qb_await_queue(const qb_gpu_engine *engine, qb_batch *batch, size_t queue,
                         size_t shots_done);

/* The failure for a kernel that returned without the results that it owed. */
qb_status qb_fail_for_no_progress(const qb_gpu_engine *engine);

#endif
