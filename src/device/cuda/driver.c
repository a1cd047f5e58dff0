/* The GPU driver table, filled from the CUDA driver API. */
#include "device/driver.h"
#include "base/bits.h"
#include "device/cuda/api.h"
#include "device/cuda/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    REGISTERS_PER_THREAD = 255,
    /* Every GPU that has clusters takes the portable size. Those for data centres take the larger.
     */
    PORTABLE_CLUSTER = 8,
    LARGE_CLUSTER = 16,
};

struct qb_gpu {
    int ordinal, device, capability;
    size_t units;
    void *context, *streams[QB_GPU_QUEUES];
};

struct qb_gpu_kernel {
    qb_arena arena;
    qb_span image;
    void *module, *function;
    unsigned threads, local_bytes, blocks;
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

static qb_status read_device(int device, qb_gpu_info *info, int *capability) {
    qb_gpu_limits *limits = &info->limits;
    size_t major, minor, timeout, unified, has_clusters;
    const struct {
        qb_cu_attribute attribute;
        size_t *value;
    } wanted[] = {
        {QB_CU_CAPABILITY_MAJOR, &major},
        {QB_CU_CAPABILITY_MINOR, &minor},
        {QB_CU_KERNEL_EXEC_TIMEOUT, &timeout},
        {QB_CU_UNIFIED_ADDRESSING, &unified},
        {QB_CU_CLUSTER_LAUNCH, &has_clusters},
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
    limits->has_watchdog = timeout;
    limits->has_float64 = true;
    limits->reads_host_memory = unified;
    if (has_clusters)
        limits->further_blocks = (major == 9 || major == 10 ? LARGE_CLUSTER : PORTABLE_CLUSTER) - 1;
    QB_CUDA_TRY(cuDeviceTotalMem_v2, &limits->memory_bytes, device);
    limits->buffer_bytes = limits->memory_bytes;
    *capability = (int)(10 * major + minor);
    QB_CUDA_TRY(cuDeviceGetName, info->name, (int)sizeof info->name, device);
    return QB_OK;
}

static qb_status start(int *driver_version, int *nvrtc_version) {
    QB_TRY(qb_cuda_start());
    QB_CUDA_TRY(cuDriverGetVersion, driver_version);
    return qb_nvrtc_start(*driver_version, nvrtc_version);
}

static qb_status open_gpu(size_t ordinal, qb_gpu **opened, qb_gpu_info *info) {
    int driver_version, nvrtc_version, count;
    QB_TRY(start(&driver_version, &nvrtc_version));
    QB_CUDA_TRY(cuDeviceGetCount, &count);
    QB_TRY(qb_check_device(ordinal, (size_t)count));
    qb_gpu *gpu = *opened = calloc(1, sizeof *gpu);
    QB_REQUIRE(gpu, QB_ERROR_MEMORY, "out of memory: could not open the GPU");
    gpu->ordinal = (int)ordinal;
    QB_CUDA_TRY(cuDeviceGet, &gpu->device, gpu->ordinal);
    QB_TRY(read_device(gpu->device, info, &gpu->capability));
    const char *architecture = getenv("QBATON_CUDA_ARCH");
    snprintf(info->toolchain, sizeof info->toolchain, "CUDA %d, NVRTC %d, sm_%d as %s",
             driver_version, nvrtc_version, gpu->capability, architecture ? architecture : "");
    uint64_t asked;
    if (architecture && qb_parse_unsigned(qb_span_of(architecture), &asked) && asked < 90)
        info->limits.further_blocks = 0; /* Older architectures have no clusters. */
    gpu->units = info->limits.units;
    QB_CUDA_TRY(cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        QB_TRY(CALL(gpu, cuStreamCreate, &gpu->streams[queue], QB_CU_STREAM_NON_BLOCKING));
    return QB_OK;
}

static void close_gpu(qb_gpu *gpu) {
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        if (gpu->streams[queue])
            (void)IN_CONTEXT(gpu, cuStreamDestroy_v2, gpu->streams[queue]);
    if (gpu->context)
        qb_cu.cuDevicePrimaryCtxRelease_v2(gpu->device);
    free(gpu);
}

static qb_status count_resident_groups(const qb_gpu *gpu, const qb_gpu_kernel *kernel,
                                       size_t *groups) {
    int count = 0;
    QB_TRY(CALL(gpu, cuOccupancyMaxActiveBlocksPerMultiprocessor, &count, kernel->function,
                (int)kernel->threads, kernel->local_bytes));
    *groups = gpu->units * (size_t)count;
    if (kernel->blocks == 1 || !count)
        return QB_OK;
    /* A cluster's blocks must be in one part of the chip, so some multiprocessors may stay idle. */
    const qb_cu_launch_config config = {
        {kernel->blocks, 1, 1}, {kernel->threads, 1, 1}, kernel->local_bytes};
    QB_TRY(CALL(gpu, cuOccupancyMaxActiveClusters, &count, kernel->function, &config));
    *groups = (size_t)count;
    return QB_OK;
}

static qb_status build(qb_gpu *gpu, const qb_gpu_program *program, qb_span binary,
                       qb_gpu_kernel **built, size_t *resident_groups) {
    qb_gpu_kernel *kernel;
    QB_NEW(kernel);
    *built = kernel;
    kernel->threads = (unsigned)program->threads;
    kernel->local_bytes = (unsigned)program->local_bytes;
    kernel->blocks = (unsigned)program->blocks;
    if (!binary.at)
        QB_TRY(qb_nvrtc_compile(program->defines, program->source, gpu->capability, &kernel->arena,
                                &kernel->image));
    QB_TRY(CALL(gpu, cuModuleLoadData, &kernel->module, binary.at ? binary.at : kernel->image.at));
    QB_TRY(CALL(gpu, cuModuleGetFunction, &kernel->function, kernel->module, "run"));
    QB_TRY(CALL(gpu, cuFuncSetAttribute, kernel->function, QB_CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                (int)program->local_bytes));
    if (program->blocks > PORTABLE_CLUSTER)
        QB_TRY(CALL(gpu, cuFuncSetAttribute, kernel->function,
                    QB_CU_FUNCTION_LARGE_CLUSTERS_ALLOWED, 1));
    QB_TRY(count_resident_groups(gpu, kernel, resident_groups));
    return *resident_groups ? QB_OK : QB_ERROR_UNSUPPORTED;
}

static qb_status save(const qb_gpu_kernel *kernel, qb_arena *arena, qb_span *binary) {
    (void)arena;
    *binary = kernel->image;
    return QB_OK;
}

static void discard(qb_gpu *gpu, qb_gpu_kernel *kernel) {
    if (kernel && kernel->module)
        (void)IN_CONTEXT(gpu, cuModuleUnload, kernel->module);
    if (kernel)
        qb_arena_free(&kernel->arena);
}

static qb_status allocate(qb_gpu *gpu, size_t bytes, qb_gpu_buffer *buffer) {
    return CALL(gpu, cuMemAlloc_v2, buffer, bytes);
}

static void release(qb_gpu *gpu, qb_gpu_buffer buffer) {
    if (buffer)
        (void)IN_CONTEXT(gpu, cuMemFree_v2, buffer);
}

static qb_status allocate_pinned(qb_gpu *gpu, size_t bytes, qb_gpu_pinned *pinned) {
    return CALL(gpu, cuMemAllocHost_v2, &pinned->memory, bytes);
}

static void release_pinned(qb_gpu *gpu, qb_gpu_pinned pinned) {
    if (pinned.memory)
        (void)IN_CONTEXT(gpu, cuMemFreeHost, pinned.memory);
}

/* Libraries that hand over memory through DLPack order their work on it before the legacy default
 * stream. That is the null stream, so waiting for it waits for their work. */
static qb_status adopt(qb_gpu *gpu, const void *address) {
    int ordinal;
    QB_REQUIRE(IN_CONTEXT(gpu, cuPointerGetAttribute, &ordinal, QB_CU_POINTER_DEVICE_ORDINAL,
                          (uintptr_t)address) == 0,
               QB_ERROR_INVALID, "this is not an address on a CUDA device");
    QB_REQUIRE(ordinal == gpu->ordinal, QB_ERROR_INVALID,
               "this is on CUDA device %d, but the decoder on %d; set the option device", ordinal,
               gpu->ordinal);
    return CALL(gpu, cuStreamSynchronize, NULL);
}

static qb_status upload(qb_gpu *gpu, size_t queue, qb_gpu_buffer to, size_t offset,
                        const void *from, size_t bytes) {
    return bytes ? CALL(gpu, cuMemcpyHtoDAsync_v2, to + offset, from, bytes, gpu->streams[queue])
                 : QB_OK;
}

static qb_status download(qb_gpu *gpu, size_t queue, void *to, qb_gpu_buffer from, size_t bytes) {
    return CALL(gpu, cuMemcpyDtoHAsync_v2, to, from, bytes, gpu->streams[queue]);
}

static qb_status zero(qb_gpu *gpu, size_t queue, qb_gpu_buffer buffer, size_t words) {
    return CALL(gpu, cuMemsetD32Async, buffer, 0, words, gpu->streams[queue]);
}

static qb_status launch(qb_gpu *gpu, size_t queue, const qb_gpu_launch *call) {
    const qb_gpu_kernel *kernel = call->kernel;
    void *arguments[QB_BUFFERS + 1] = {[QB_BUFFERS] = (void *)call->numbers};
    for (size_t k = 0; k < QB_BUFFERS; k++)
        arguments[k] = (void *)&call->buffers[k];
    return CALL(gpu, cuLaunchKernel, kernel->function, (unsigned)call->groups * kernel->blocks, 1,
                1, kernel->threads, 1, 1, kernel->local_bytes, gpu->streams[queue], arguments,
                NULL);
}

static qb_status is_done(qb_gpu *gpu, size_t queue, bool *done) {
    const int result = IN_CONTEXT(gpu, cuStreamQuery, gpu->streams[queue]);
    *done = result != QB_CU_NOT_READY;
    return qb_cuda_check(*done ? result : 0, "cuStreamQuery");
}

static qb_status wait_for(qb_gpu *gpu, size_t queue) {
    return CALL(gpu, cuStreamSynchronize, gpu->streams[queue]);
}

static qb_gpu_presence find_gpu(void) {
    int driver, nvrtc;
    if (start(&driver, &nvrtc) == QB_OK)
        return QB_GPU_USABLE;
    return qb_cuda_is_present() ? QB_GPU_UNUSABLE : QB_GPU_ABSENT;
}

static qb_status probe(qb_text *devices) {
    int driver, nvrtc, count;
    QB_TRY(start(&driver, &nvrtc));
    QB_CUDA_TRY(cuDeviceGetCount, &count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        qb_gpu_info info;
        int device, capability;
        QB_CUDA_TRY(cuDeviceGet, &device, ordinal);
        QB_TRY(read_device(device, &info, &capability));
        QB_TRY(qb_text_append(
            devices,
            "%s%s (sm_%d, %zu multiprocessors, %zu KiB on chip, %sCUDA %d.%d, NVRTC %d.%d)",
            ordinal ? "\n" : "", info.name, capability, info.limits.units,
            info.limits.group_local_bytes / 1024, info.limits.further_blocks ? "clusters, " : "",
            driver / 1000, driver % 1000 / 10, nvrtc / 1000, nvrtc % 1000 / 10));
    }
    return QB_OK;
}

const qb_gpu_driver qb_cuda_driver = {
    .prelude = qb_cuda_prelude,
    .find_gpu = find_gpu,
    .probe = probe,
    .open = open_gpu,
    .close = close_gpu,
    .build = build,
    .save = save,
    .discard = discard,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .adopt = adopt,
    .upload = upload,
    .download = download,
    .zero = zero,
    .launch = launch,
    .is_done = is_done,
    .wait = wait_for,
};
