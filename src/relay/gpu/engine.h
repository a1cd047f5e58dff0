/* The GPU back end, for any driver. */
#ifndef QB_RELAY_GPU_ENGINE_H
#define QB_RELAY_GPU_ENGINE_H

#include "api/backend.h"
#include "device/cache.h"
#include "relay/gpu/shape.h"
#include "relay/gpu/low_latency.h"

#include <sys/types.h>

typedef struct qb_gpu_staging {
    qb_gpu_pinned host;
    qb_gpu_buffer device;
    size_t host_bytes, device_bytes;
} qb_gpu_staging;

/* A small kernel beside the decoding one, made when it is first needed. */
typedef struct qb_gpu_helper {
    qb_gpu_kernel *kernel;
    qb_gpu_buffer tables;
    size_t threads;
} qb_gpu_helper;

typedef struct qb_gpu_engine {
    qb_engine engine;
    qb_arena arena;
    const qb_gpu_driver *driver;
    qb_gpu *gpu;
    qb_gpu_info info;
    size_t device;
    pid_t process;

    qb_shape shape;
    qb_text shape_text;
    qb_gpu_kernel *kernel;
    qb_gpu_buffer tables, scratch;
    size_t groups; /* The most in a launch. */
    size_t budget; /* A group's iterations in one launch. */

    qb_gpu_staging inputs[QB_GPU_QUEUES], outputs[QB_GPU_QUEUES];
    double *posteriors; /* One shot's for each thread that delivers. */

    qb_gpu_helper delivery, sampling;
    qb_sample_numbers sampling_numbers;
    qb_wide wide;
} qb_gpu_engine;

/* Without a wish, the shape is that of QBATON_KERNEL_SHAPE, or else the tuned one. */
qb_status qb_gpu_engine_create(const qb_gpu_driver *driver, const qb_problem *problem,
                               const qb_shape *wish, qb_engine **engine);

/* Under which the cache holds the tuned shape. */
qb_digest qb_tuning_key(const qb_gpu_engine *self, const qb_problem *problem);

/* If the device is out of memory, the message says what `purpose` needs and what to do. */
qb_status qb_gpu_allocate(const qb_gpu_engine *self, size_t bytes, const char *purpose,
                          qb_gpu_buffer *buffer);

/* Returns the status. After a failure it first waits for every queue, since a transfer may still
 * be using memory that the caller is about to free or fill. */
qb_status qb_gpu_drain_on_failure(const qb_gpu_engine *self, qb_status status);

/* Returns when the bytes have arrived. */
qb_status qb_gpu_write(const qb_gpu_engine *self, qb_gpu_buffer to, size_t offset, const void *from,
                       size_t bytes);

#endif
