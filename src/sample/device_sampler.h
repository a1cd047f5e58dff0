/* Shots that are sampled on the device, and whose failures are counted there. */
#ifndef QB_SAMPLE_DEVICE_SAMPLER_H
#define QB_SAMPLE_DEVICE_SAMPLER_H

#include "stage/host_results.h"

/* Of the shots and their classes. */
static inline size_t qb_sampled_bytes(size_t shots, size_t shot_bytes) {
    return 4 * (QB_CLASSES_AT(shots, shot_bytes) + shots);
}

/* Readies the kernel that the next function queues, and checks it against the host's sampler. */
qb_status qb_prepare_sampling(qb_gpu_engine *engine, const qb_experiment *experiment);
qb_status qb_sample_on_device(const qb_gpu_engine *engine, const qb_experiment *experiment,
                              const qb_chunk *chunk, qb_gpu_buffer to);

/* The header must have been downloaded, and so must the failures' bits if they are wanted. */
void qb_add_counts(const qb_gpu_engine *engine, const qb_experiment *experiment,
                   const qb_chunk *chunk);

#endif
