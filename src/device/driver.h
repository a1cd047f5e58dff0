/* What the library needs of a GPU API such as CUDA or OpenCL. */
#ifndef QB_DEVICE_DRIVER_H
#define QB_DEVICE_DRIVER_H

#include "base/text.h"
#include "device/kernels/buffers.h"

/* Work in one queue runs in order; different queues overlap. */
enum { QB_GPU_QUEUES = 4 };

typedef struct qb_gpu qb_gpu;
typedef struct qb_gpu_kernel qb_gpu_kernel;

/* Device memory. 0 is none. */
typedef uint64_t qb_gpu_buffer;

/* Host memory that transfers can use while the host works on. */
typedef struct qb_gpu_pinned {
    void *memory, *handle;
} qb_gpu_pinned;

/* A unit (a multiprocessor) runs groups of threads. Of these, only the sizes of a group, of its
 * local memory and of a buffer must be right. The others steer speed alone. */
typedef struct qb_gpu_limits {
    size_t units, warp_threads, group_threads, unit_threads, unit_groups;
    size_t group_local_bytes, unit_local_bytes, reserved_local_bytes;
    size_t unit_registers, thread_registers;
    size_t memory_bytes, buffer_bytes;
    bool has_watchdog, has_float64;
    bool reads_host_memory; /* The address of pinned memory also serves as a buffer. */
    /* A group may have this many blocks beyond its first, each within the limits above, on a unit
     * of its own and able to reach the others' local memory. */
    size_t further_blocks;
} qb_gpu_limits;

typedef struct qb_gpu_info {
    char name[256];
    char toolchain[512]; /* All else that a compiled kernel depends on, but for its text. */
    qb_gpu_limits limits;
} qb_gpu_info;

/* A kernel's text is the defines, the driver's prelude and the source. */
typedef struct qb_gpu_program {
    const char *defines, *source;
    size_t threads, groups_per_unit, local_bytes; /* These describe one of a group's blocks. */
    size_t blocks;
} qb_gpu_program;

typedef struct qb_gpu_launch {
    const qb_gpu_kernel *kernel;
    size_t groups;
    qb_gpu_buffer buffers[QB_BUFFERS];
    const void *numbers;
    size_t number_bytes;
} qb_gpu_launch;

/* An unusable GPU lacks a driver, say, which the user should hear of. */
typedef enum qb_gpu_presence { QB_GPU_ABSENT, QB_GPU_UNUSABLE, QB_GPU_USABLE } qb_gpu_presence;

/* Different threads may use different queues of one qb_gpu at the same time. */
typedef struct qb_gpu_driver {
    const char *prelude;

    qb_gpu_presence (*find_gpu)(void);
    /* Appends a line per device, or fails with the reason why the API cannot run. */
    qb_status (*probe)(qb_text *devices);
    /* Fails unless the device is a GPU. NULL if all of the API's devices are. */
    qb_status (*require_gpu)(size_t device);

    /* Sets `gpu` as soon as there is something to close. */
    qb_status (*open)(size_t device, qb_gpu **gpu, qb_gpu_info *info);
    void (*close)(qb_gpu *gpu);

    /* Loads what `save` gave earlier or, if `binary` is empty, compiles. Sets `kernel` as soon as
     * there is something to discard, and tells how many groups the device holds at once. Returns
     * QB_ERROR_UNSUPPORTED, with no message, if the groups turn out too large. */
    qb_status (*build)(qb_gpu *gpu, const qb_gpu_program *program, qb_span binary,
                       qb_gpu_kernel **kernel, size_t *resident_groups);
    qb_status (*save)(const qb_gpu_kernel *kernel, qb_arena *arena, qb_span *binary);
    void (*discard)(qb_gpu *gpu, qb_gpu_kernel *kernel);

    qb_status (*allocate)(qb_gpu *gpu, size_t bytes, qb_gpu_buffer *buffer);
    void (*release)(qb_gpu *gpu, qb_gpu_buffer buffer);
    qb_status (*allocate_pinned)(qb_gpu *gpu, size_t bytes, qb_gpu_pinned *pinned);
    void (*release_pinned)(qb_gpu *gpu, qb_gpu_pinned pinned);

    /* Checks that another library's memory is on this device, and waits for the work on it. Its
     * addresses then serve as buffers. NULL if the API has no such addresses. */
    qb_status (*adopt)(qb_gpu *gpu, const void *address);

    /* These return at once. Host memory must stay as it is until `wait` returns. */
    qb_status (*upload)(qb_gpu *gpu, size_t queue, qb_gpu_buffer to, size_t offset,
                        const void *from, size_t bytes);
    qb_status (*download)(qb_gpu *gpu, size_t queue, void *to, qb_gpu_buffer from, size_t bytes);
    qb_status (*zero)(qb_gpu *gpu, size_t queue, qb_gpu_buffer buffer, size_t words);
    qb_status (*launch)(qb_gpu *gpu, size_t queue, const qb_gpu_launch *launch);

    qb_status (*is_done)(qb_gpu *gpu, size_t queue, bool *done);
    qb_status (*wait)(qb_gpu *gpu, size_t queue);
} qb_gpu_driver;

extern const qb_gpu_driver qb_cuda_driver, qb_opencl_driver;

/* The text of the kernels' vocabulary in each API, which the build embeds from kernels/. */
extern const char qb_cuda_prelude[], qb_opencl_prelude[];

/* Fails unless the option `device` names one of `count` devices. */
static inline qb_status qb_check_device(size_t device, size_t count) {
    QB_REQUIRE(device < count, QB_ERROR_UNAVAILABLE,
               "there is no device %zu, but only %zu from 0; `qbaton info` lists them", device,
               count);
    return QB_OK;
}

#endif
