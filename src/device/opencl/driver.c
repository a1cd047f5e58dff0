/* The GPU driver table, filled from OpenCL 1.2. */
#include "device/driver.h"
#include "base/bits.h"
#include "device/opencl/api.h"
#include "device/opencl/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct qb_gpu {
    qb_opencl_device device;
    void *context, *queues[QB_GPU_QUEUES];
    void *downloads[QB_GPU_QUEUES]; /* The event of each queue's last download. */
    pthread_mutex_t launching;
};

struct qb_gpu_kernel {
    void *program, *function;
    size_t threads;
};

#define NO_EVENTS 0, NULL, NULL

static void *memory_of(qb_gpu_buffer buffer) {
    return (void *)(uintptr_t)buffer; // NOLINT(performance-no-int-to-ptr)
}

static qb_status open_gpu(size_t index, qb_gpu **opened, qb_gpu_info *info) {
    qb_opencl_device device;
    QB_TRY(qb_opencl_describe(index, &device));
    qb_gpu *gpu = *opened = calloc(1, sizeof *gpu);
    QB_REQUIRE(gpu, QB_ERROR_MEMORY, "out of memory: could not open the GPU");
    *gpu = (qb_gpu){device, .launching = PTHREAD_MUTEX_INITIALIZER};
    *info = device.info;
    QB_TRY(qb_opencl_share_context(&device, &gpu->context));
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++)
        QB_OPENCL_MAKE(gpu->queues[queue], clCreateCommandQueue, gpu->context, device.id, 0);
    return QB_OK;
}

static void forget_download(qb_gpu *gpu, size_t queue) {
    if (gpu->downloads[queue])
        qb_cl.clReleaseEvent(gpu->downloads[queue]);
    gpu->downloads[queue] = NULL;
}

static void close_gpu(qb_gpu *gpu) {
    for (size_t queue = 0; queue < QB_GPU_QUEUES && gpu->queues[queue]; queue++) {
        forget_download(gpu, queue);
        qb_cl.clReleaseCommandQueue(gpu->queues[queue]);
    }
    if (gpu->context)
        qb_opencl_leave_context(&gpu->device);
    free(gpu);
}

static qb_status fail_with_log(const qb_gpu *gpu, void *program, int result) {
    size_t bytes = 0;
    qb_arena arena = {0};
    char *log;
    qb_cl.clGetProgramBuildInfo(program, gpu->device.id, QB_CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    QB_TAKE(&arena, log, bytes + 1);
    qb_cl.clGetProgramBuildInfo(program, gpu->device.id, QB_CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    qb_set_error("the kernel did not compile (OpenCL error %d): %s", result, log);
    qb_arena_free(&arena);
    return QB_ERROR_DEVICE;
}

/* The flag -w turns warnings off, because some drivers print them. NVIDIA's driver also gets a cap
 * on registers, without which the planned groups might not fit on a multiprocessor. */
static qb_status compile(const qb_gpu *gpu, const qb_gpu_program *program, void *handle) {
    const qb_opencl_device *device = &gpu->device;
    const qb_gpu_limits *limits = &device->info.limits;
    const size_t registers = limits->unit_registers / (program->threads * program->groups_per_unit);
    char flags[160];
    const int length =
        snprintf(flags, sizeof flags, "-cl-std=CL1.2 -w -DPTX_CAPABILITY=%u -DHAS_HALF_FLOATS=%d",
                 device->ptx_capability, device->has_half_floats);
    if (device->is_nvidia)
        snprintf(flags + length, sizeof flags - length, " -cl-nv-maxrregcount=%zu",
                 qb_max(24, qb_min(registers / 8 * 8, limits->thread_registers)));
    const int result = qb_cl.clBuildProgram(handle, 1, &device->id, flags, NULL, NULL);
    return result ? fail_with_log(gpu, handle, result) : QB_OK;
}

static qb_status build(qb_gpu *gpu, const qb_gpu_program *program, qb_span binary,
                       qb_gpu_kernel **built, size_t *resident_groups) {
    const qb_opencl_device *device = &gpu->device;
    qb_gpu_kernel *kernel = *built = calloc(1, sizeof *kernel);
    QB_REQUIRE(kernel, QB_ERROR_MEMORY, "out of memory: could not make a kernel");
    const char *const texts[] = {program->defines, qb_opencl_prelude, program->source};
    const size_t bytes = qb_span_length(binary);
    if (bytes)
        QB_OPENCL_MAKE(kernel->program, clCreateProgramWithBinary, gpu->context, 1, &device->id,
                       &bytes, &binary.at, NULL);
    else
        QB_OPENCL_MAKE(kernel->program, clCreateProgramWithSource, gpu->context, QB_COUNT_OF(texts),
                       texts, NULL);
    QB_TRY(compile(gpu, program, kernel->program));
    QB_OPENCL_MAKE(kernel->function, clCreateKernel, kernel->program, "run");
    size_t most_threads;
    QB_TRY(QB_OPENCL_CALL(clGetKernelWorkGroupInfo, kernel->function, device->id,
                          QB_CL_KERNEL_WORK_GROUP_SIZE, sizeof most_threads, &most_threads, NULL));
    /* NVIDIA's driver reports too low a limit here, and the cap on registers has already made the
     * group fit. */
    if (!device->is_nvidia && program->threads > most_threads)
        return QB_ERROR_UNSUPPORTED;
    kernel->threads = program->threads;
    *resident_groups = device->info.limits.units * program->groups_per_unit;
    return QB_OK;
}

static qb_status save(const qb_gpu_kernel *kernel, qb_arena *arena, qb_span *binary) {
    size_t bytes;
    char *code;
    QB_TRY(QB_OPENCL_CALL(clGetProgramInfo, kernel->program, QB_CL_PROGRAM_BINARY_SIZES,
                          sizeof bytes, &bytes, NULL));
    QB_TAKE(arena, code, bytes);
    *binary = (qb_span){code, code + bytes};
    return QB_OPENCL_CALL(clGetProgramInfo, kernel->program, QB_CL_PROGRAM_BINARIES, sizeof code,
                          &code, NULL);
}

static void discard(qb_gpu *gpu, qb_gpu_kernel *kernel) {
    (void)gpu;
    if (kernel && kernel->function)
        qb_cl.clReleaseKernel(kernel->function);
    if (kernel && kernel->program)
        qb_cl.clReleaseProgram(kernel->program);
    free(kernel);
}

static qb_status upload(qb_gpu *gpu, size_t queue, qb_gpu_buffer to, size_t offset,
                        const void *from, size_t bytes) {
    return bytes ? QB_OPENCL_CALL(clEnqueueWriteBuffer, gpu->queues[queue], memory_of(to), false,
                                  offset, bytes, from, NO_EVENTS)
                 : QB_OK;
}

/* This writes zeros, because Apple's clEnqueueFillBuffer can leave a buffer unfilled. */
static qb_status zero(qb_gpu *gpu, size_t queue, qb_gpu_buffer buffer, size_t words) {
    static char zeros[1 << 20];
    const size_t bytes = words * sizeof(uint32_t);
    for (size_t offset = 0; offset < bytes; offset += sizeof zeros)
        QB_TRY(upload(gpu, queue, buffer, offset, zeros, qb_min(sizeof zeros, bytes - offset)));
    return QB_OK;
}

static qb_status wait_for(qb_gpu *gpu, size_t queue) {
    return QB_OPENCL_CALL(clFinish, gpu->queues[queue]);
}

static void release(qb_gpu *gpu, qb_gpu_buffer buffer) {
    (void)gpu;
    if (buffer)
        qb_cl.clReleaseMemObject(memory_of(buffer));
}

/* Drivers find that they lack the memory only when a buffer is first used, so this writes to the
 * buffer at once in order to fail here. */
static qb_status allocate(qb_gpu *gpu, size_t bytes, qb_gpu_buffer *buffer) {
    void *memory;
    QB_OPENCL_MAKE(memory, clCreateBuffer, gpu->context, QB_CL_MEM_READ_WRITE, bytes, NULL);
    qb_status status = zero(gpu, 0, (uintptr_t)memory, 1);
    if (status == QB_OK)
        status = wait_for(gpu, 0);
    if (status == QB_OK)
        *buffer = (uintptr_t)memory;
    else
        qb_cl.clReleaseMemObject(memory);
    return status;
}

static qb_status allocate_pinned(qb_gpu *gpu, size_t bytes, qb_gpu_pinned *pinned) {
    QB_OPENCL_MAKE(pinned->handle, clCreateBuffer, gpu->context,
                   QB_CL_MEM_READ_WRITE | QB_CL_MEM_ALLOC_HOST_PTR, bytes, NULL);
    QB_OPENCL_MAKE(pinned->memory, clEnqueueMapBuffer, gpu->queues[0], pinned->handle, true,
                   QB_CL_MAP_READ | QB_CL_MAP_WRITE, 0, bytes, NO_EVENTS);
    return QB_OK;
}

static void release_pinned(qb_gpu *gpu, qb_gpu_pinned pinned) {
    if (pinned.memory) {
        qb_cl.clEnqueueUnmapMemObject(gpu->queues[0], pinned.handle, pinned.memory, NO_EVENTS);
        qb_cl.clFinish(gpu->queues[0]);
    }
    release(gpu, (uintptr_t)pinned.handle);
}

/* A download is the last thing that a caller queues before it waits, so this also flushes the
 * queue, which makes the device start on it. */
static qb_status download(qb_gpu *gpu, size_t queue, void *to, qb_gpu_buffer from, size_t bytes) {
    forget_download(gpu, queue);
    QB_TRY(QB_OPENCL_CALL(clEnqueueReadBuffer, gpu->queues[queue], memory_of(from), false, 0, bytes,
                          to, 0, NULL, &gpu->downloads[queue]));
    return QB_OPENCL_CALL(clFlush, gpu->queues[queue]);
}

static qb_status set_up_and_launch(qb_gpu *gpu, size_t queue, const qb_gpu_launch *call) {
    void *function = call->kernel->function;
    for (uint32_t k = 0; k < QB_BUFFERS; k++) {
        void *memory = memory_of(call->buffers[k]);
        QB_TRY(QB_OPENCL_CALL(clSetKernelArg, function, k, sizeof memory, &memory));
    }
    QB_TRY(QB_OPENCL_CALL(clSetKernelArg, function, QB_BUFFERS, call->number_bytes, call->numbers));
    const size_t threads = call->kernel->threads, total = call->groups * threads;
    return QB_OPENCL_CALL(clEnqueueNDRangeKernel, gpu->queues[queue], function, 1, NULL, &total,
                          &threads, NO_EVENTS);
}

/* A kernel's arguments are state that all queues share, so threads launch one at a time. */
static qb_status launch(qb_gpu *gpu, size_t queue, const qb_gpu_launch *call) {
    pthread_mutex_lock(&gpu->launching);
    const qb_status status = set_up_and_launch(gpu, queue, call);
    pthread_mutex_unlock(&gpu->launching);
    return status;
}

/* Asks after the queue's last download. A command that has failed has a negative status, and counts
 * as done. */
static qb_status is_done(qb_gpu *gpu, size_t queue, bool *done) {
    int state = QB_CL_COMPLETE;
    if (gpu->downloads[queue])
        QB_TRY(QB_OPENCL_CALL(clGetEventInfo, gpu->downloads[queue],
                              QB_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    *done = state <= QB_CL_COMPLETE;
    return qb_opencl_check(*done ? state : 0, "a launch");
}

/* clFinish need not report a command that failed, so this also checks the last download's
 * status. */
static qb_status wait_and_check(qb_gpu *gpu, size_t queue) {
    bool done;
    qb_status status = wait_for(gpu, queue);
    if (status == QB_OK)
        status = is_done(gpu, queue, &done);
    forget_download(gpu, queue);
    return status;
}

static qb_status probe(qb_text *devices) {
    size_t count;
    QB_TRY(qb_opencl_count_devices(&count));
    for (size_t index = 0; index < count; index++) {
        qb_opencl_device device;
        QB_TRY(qb_opencl_describe(index, &device));
        const qb_gpu_info *info = &device.info;
        QB_TRY(qb_text_append(devices, "%s%s (%s, %zu units, %zu KiB on chip, %s%s)",
                              index ? "\n" : "", info->name, device.is_gpu ? "GPU" : "not a GPU",
                              info->limits.units,
                              qb_divide_up(info->limits.group_local_bytes, 1024),
                              info->limits.has_float64 ? "" : "no float64, ", info->toolchain));
    }
    return QB_OK;
}

const qb_gpu_driver qb_opencl_driver = {
    .prelude = qb_opencl_prelude,
    .find_gpu = qb_opencl_find_gpu,
    .probe = probe,
    .require_gpu = qb_opencl_require_gpu,
    .open = open_gpu,
    .close = close_gpu,
    .build = build,
    .save = save,
    .discard = discard,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .upload = upload,
    .download = download,
    .zero = zero,
    .launch = launch,
    .is_done = is_done,
    .wait = wait_and_check,
};
