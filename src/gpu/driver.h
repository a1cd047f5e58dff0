/* What the GPU back end needs of an API such as CUDA. */
#ifndef QB_GPU_DRIVER_H
#define QB_GPU_DRIVER_H

#include "base/text.h"

/* Work in one queue runs in order; different queues overlap. */
enum { QB_GPU_QUEUES = 5, QB_GPU_MOST_ARGUMENTS = 32 };

typedef struct qb_gpu qb_gpu;

/* Device memory. 0 is none. */
typedef uint64_t qb_gpu_buffer;

/* A unit (a multiprocessor) runs groups of threads. */
typedef struct qb_gpu_limits {
    size_t units, warp_threads, group_threads, unit_threads, unit_groups;
    size_t group_local_bytes, unit_local_bytes, reserved_local_bytes;
    size_t unit_registers, thread_registers;
} qb_gpu_limits;

/* The kernel takes the buffers, then the numbers. */
typedef struct qb_gpu_launch {
    size_t groups;
    const qb_gpu_buffer *buffers;
    const uint32_t *numbers;
    size_t num_buffers, num_numbers;
} qb_gpu_launch;

typedef struct qb_gpu_driver {
    /* Sets `gpu` as soon as there is something to close. */
    qb_status (*open)(qb_gpu **gpu, qb_gpu_limits *limits, char *name, size_t name_capacity);
    void (*close)(qb_gpu *gpu);

    /* Compiles the source after the API's prelude, which follows the defines, and tells how many
     * groups the device can hold at once. */
    qb_status (*build)(qb_gpu *gpu, const char *defines, const char *source, size_t threads,
                       size_t local_bytes, size_t *resident_groups);

    qb_status (*allocate)(qb_gpu *gpu, size_t bytes, qb_gpu_buffer *buffer);
    void (*release)(qb_gpu *gpu, qb_gpu_buffer buffer);

    /* Host memory that transfers can use while the host works on. */
    qb_status (*allocate_host)(qb_gpu *gpu, size_t bytes, void **memory);
    void (*release_host)(qb_gpu *gpu, void *memory);

    /* These return at once. Host memory must stay as it is until `wait` returns. */
    qb_status (*upload)(qb_gpu *gpu, size_t queue, qb_gpu_buffer to, const void *from,
                        size_t bytes);
    qb_status (*download)(qb_gpu *gpu, size_t queue, void *to, qb_gpu_buffer from, size_t bytes);
    qb_status (*zero)(qb_gpu *gpu, size_t queue, qb_gpu_buffer buffer, size_t words);
    qb_status (*launch)(qb_gpu *gpu, size_t queue, const qb_gpu_launch *launch);

    qb_status (*is_done)(qb_gpu *gpu, size_t queue, bool *done);
    qb_status (*wait)(qb_gpu *gpu, size_t queue);
} qb_gpu_driver;

#endif
