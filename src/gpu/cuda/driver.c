/* The cuda back end: the GPU driver table, filled from the CUDA driver API. */
#include "gpu/cuda/api.h"
#include "gpu/cuda/nvrtc.h"
#include "gpu/engine.h"

#include <stdio.h>
#include <stdlib.h>

enum { REGISTERS_PER_THREAD = 255 };

struct qb_gpu {
    int device, capability;
    size_t units, threads, local_bytes;
    void *context, *module, *kernel, *streams[QB_GPU_QUEUES];
};

/* Each call borrows the device's primary context and then restores the thread's own, so a decoder
 * can move between threads and live beside other CUDA libraries. */
static int leave(int result) {
    void *context;
    qb_cu.cuCtxPopCurrent_v2(&context);
    return result;
}

#define IN_CONTEXT(gpu, function, ...)                                                             \
    (qb_cu.cuCtxPushCurrent_v2((gpu)->context) ? QB_CU_INVALID_CONTEXT                             \
                                               : leave(qb_cu.function(__VA_ARGS__)))
#define CALL(gpu, function, ...) qb_cuda_check(IN_CONTEXT(gpu, function, __VA_ARGS__), #function)

static qb_status read_device(int device, qb_gpu_limits *limits, int *capability, char *name,
                             size_t name_capacity) {
    size_t major, minor;
    const struct {
        qb_cu_attribute attribute;
        size_t *value;
    } wanted[] = {
        {QB_CU_CAPABILITY_MAJOR, &major},
        {QB_CU_CAPABILITY_MINOR, &minor},
        {QB_CU_MULTIPROCESSORS, &limits->units},
        {QB_CU_WARP_SIZE, &limits->warp_threads},
        {QB_CU_THREADS_PER_BLOCK, &limits->group_threads},
        {QB_CU_THREADS_PER_MULTIPROCESSOR, &limits->unit_threads},
        {QB_CU_BLOCKS_PER_MULTIPROCESSOR, &limits->unit_groups},
        {QB_CU_SHARED_BYTES_PER_BLOCK_OPT_IN, &limits->group_local_bytes},
        {QB_CU_SHARED_BYTES_PER_MULTIPROCESSOR, &limits->unit_local_bytes},
        {QB_CU_RESERVED_SHARED_BYTES_PER_BLOCK, &limits->reserved_local_bytes},
        {QB_CU_REGISTERS_PER_MULTIPROCESSOR, &limits->unit_registers},
    };
    for (size_t k = 0; k < QB_COUNT_OF(wanted); k++) {
        int value;
        QB_CUDA_TRY(cuDeviceGetAttribute, &value, (int)wanted[k].attribute, device);
        *wanted[k].value = (size_t)value;
    }
    limits->thread_registers = REGISTERS_PER_THREAD;
    *capability = (int)(10 * major + minor);
    QB_CUDA_TRY(cuDeviceGetName, name, (int)name_capacity, device);
    return QB_OK;
}

static qb_status start(int *driver_version, int *nvrtc_version) {
    QB_TRY(qb_cuda_start());
    QB_CUDA_TRY(cuDriverGetVersion, driver_version);
    return qb_nvrtc_start(*driver_version, nvrtc_version);
}

static qb_status open_gpu(qb_gpu **opened, qb_gpu_limits *limits, char *name, size_t capacity) {
    int driver_version, nvrtc_version;
    QB_TRY(start(&driver_version, &nvrtc_version));
    qb_gpu *gpu = *opened = calloc(1, sizeof *gpu);
    QB_REQUIRE(gpu, QB_ERROR_MEMORY, "out of memory: could not open the GPU");
    QB_CUDA_TRY(cuDeviceGet, &gpu->device, 0);
    QB_TRY(read_device(gpu->device, limits, &gpu->capability, name, capacity));
    gpu->units = limits->units;
    QB_CUDA_TRY(cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        QB_TRY(CALL(gpu, cuStreamCreate, &gpu->streams[queue], QB_CU_STREAM_NON_BLOCKING));
    return QB_OK;
}

static void close_gpu(qb_gpu *gpu) {
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        if (gpu->streams[queue])
            (void)IN_CONTEXT(gpu, cuStreamDestroy_v2, gpu->streams[queue]);
    if (gpu->module)
        (void)IN_CONTEXT(gpu, cuModuleUnload, gpu->module);
    if (gpu->context)
        qb_cu.cuDevicePrimaryCtxRelease_v2(gpu->device);
    free(gpu);
}

static qb_status build(qb_gpu *gpu, const char *defines, const char *source, size_t threads,
                       size_t local_bytes, size_t *resident_groups) {
    qb_arena scratch = {0};
    char *image;
    qb_status status = qb_nvrtc_compile(defines, source, gpu->capability, &scratch, &image);
    if (status == QB_OK)
        status = CALL(gpu, cuModuleLoadData, &gpu->module, image);
    qb_arena_free(&scratch);
    QB_TRY(status);
    int per_unit = 0;
    QB_TRY(CALL(gpu, cuModuleGetFunction, &gpu->kernel, gpu->module, "decode"));
    QB_TRY(CALL(gpu, cuFuncSetAttribute, gpu->kernel, QB_CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                (int)local_bytes));
    QB_TRY(CALL(gpu, cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_unit, gpu->kernel,
                (int)threads, local_bytes));
    QB_REQUIRE(per_unit > 0, QB_ERROR_UNSUPPORTED,
               "the GPU cannot hold a block of %zu threads and %zu bytes", threads, local_bytes);
    gpu->threads = threads;
    gpu->local_bytes = local_bytes;
    *resident_groups = gpu->units * (size_t)per_unit;
    return QB_OK;
}

static qb_status allocate(qb_gpu *gpu, size_t bytes, qb_gpu_buffer *buffer) {
    return CALL(gpu, cuMemAlloc_v2, buffer, bytes);
}

static void release(qb_gpu *gpu, qb_gpu_buffer buffer) {
    if (buffer)
        (void)IN_CONTEXT(gpu, cuMemFree_v2, buffer);
}

static qb_status allocate_host(qb_gpu *gpu, size_t bytes, void **memory) {
    return CALL(gpu, cuMemAllocHost_v2, memory, bytes);
}

static void release_host(qb_gpu *gpu, void *memory) {
    if (memory)
        (void)IN_CONTEXT(gpu, cuMemFreeHost, memory);
}

static qb_status upload(qb_gpu *gpu, size_t queue, qb_gpu_buffer to, const void *from,
                        size_t bytes) {
    return bytes ? CALL(gpu, cuMemcpyHtoDAsync_v2, to, from, bytes, gpu->streams[queue]) : QB_OK;
}

static qb_status download(qb_gpu *gpu, size_t queue, void *to, qb_gpu_buffer from, size_t bytes) {
    return CALL(gpu, cuMemcpyDtoHAsync_v2, to, from, bytes, gpu->streams[queue]);
}

static qb_status zero(qb_gpu *gpu, size_t queue, qb_gpu_buffer buffer, size_t words) {
    return CALL(gpu, cuMemsetD32Async, buffer, 0, words, gpu->streams[queue]);
}

static qb_status launch(qb_gpu *gpu, size_t queue, const qb_gpu_launch *call) {
    void *arguments[QB_GPU_MOST_ARGUMENTS];
    for (size_t k = 0; k < call->num_buffers; k++)
        arguments[k] = (void *)&call->buffers[k];
    for (size_t k = 0; k < call->num_numbers; k++)
        arguments[call->num_buffers + k] = (void *)&call->numbers[k];
    return CALL(gpu, cuLaunchKernel, gpu->kernel, (unsigned)call->groups, 1, 1,
                (unsigned)gpu->threads, 1, 1, (unsigned)gpu->local_bytes, gpu->streams[queue],
                arguments, NULL);
}

static qb_status is_done(qb_gpu *gpu, size_t queue, bool *done) {
    const int result = IN_CONTEXT(gpu, cuStreamQuery, gpu->streams[queue]);
    *done = result != QB_CU_NOT_READY;
    return qb_cuda_check(*done ? result : 0, "cuStreamQuery");
}

static qb_status wait_for(qb_gpu *gpu, size_t queue) {
    return CALL(gpu, cuStreamSynchronize, gpu->streams[queue]);
}

static const qb_gpu_driver DRIVER = {
    .open = open_gpu,
    .close = close_gpu,
    .build = build,
    .allocate = allocate,
    .release = release,
    .allocate_host = allocate_host,
    .release_host = release_host,
    .upload = upload,
    .download = download,
    .zero = zero,
    .launch = launch,
    .is_done = is_done,
    .wait = wait_for,
};

static qb_status probe(qb_text *devices) {
    int driver, nvrtc, count;
    QB_TRY(start(&driver, &nvrtc));
    QB_CUDA_TRY(cuDeviceGetCount, &count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        qb_gpu_limits limits;
        int device, capability;
        char name[256];
        QB_CUDA_TRY(cuDeviceGet, &device, ordinal);
        QB_TRY(read_device(device, &limits, &capability, name, sizeof name));
        QB_TRY(qb_text_append(
            devices, "%s%s (sm_%d, %zu multiprocessors, %zu KiB on chip, CUDA %d.%d, NVRTC %d.%d)",
            ordinal ? "\n" : "", name, capability, limits.units, limits.group_local_bytes / 1024,
            driver / 1000, driver % 1000 / 10, nvrtc / 1000, nvrtc % 1000 / 10));
    }
    return QB_OK;
}

static qb_status create(const qb_problem *problem, qb_engine **engine) {
    return qb_gpu_engine_create(&DRIVER, problem, engine);
}

const qb_backend qb_cuda_backend = {"cuda", qb_cuda_is_present, probe, create};
