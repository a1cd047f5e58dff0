#include "device/opencl/devices.h"

#include "base/bits.h"
#include "device/opencl/api.h"
#include "device/presence.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, STANDARD_SIGNALS = 32, KIB = 1024 };

typedef struct device_list {
    void *platforms[MOST_DEVICES], *ids[MOST_DEVICES];
    size_t count, gpus;
} device_list;

static void add_devices(device_list *list, void *const *platforms, size_t count, uint64_t type) {
    for (size_t k = 0; k < count && list->count < MOST_DEVICES; k++) {
        const size_t room = MOST_DEVICES - list->count;
        uint32_t found = 0;
        if (qb_cl.clGetDeviceIDs(platforms[k], type, (uint32_t)room, list->ids + list->count,
                                 &found) != 0)
            continue;
        for (size_t left = qb_min(found, room); left; left--)
            list->platforms[list->count++] = platforms[k];
    }
}

static device_list known;

/* Lists the GPUs and then the other devices. A device may claim several types, so any that is
 * already listed as a GPU is skipped the second time. */
static void list_devices(void) {
    void *platforms[MOST_PLATFORMS];
    uint32_t count = 0;
    if (qb_cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != 0)
        return;
    count = (uint32_t)qb_min(count, MOST_PLATFORMS);
    add_devices(&known, platforms, count, QB_CL_DEVICE_TYPE_GPU);
    known.gpus = known.count;
    device_list others = {0};
    add_devices(&others, platforms, count, QB_CL_DEVICE_TYPE_ACCELERATOR | QB_CL_DEVICE_TYPE_CPU);
    for (size_t k = 0; k < others.count && known.count < MOST_DEVICES; k++) {
        size_t same = 0;
        while (same < known.gpus && known.ids[same] != others.ids[k])
            same++;
        if (same == known.gpus) {
            known.platforms[known.count] = others.platforms[k];
            known.ids[known.count++] = others.ids[k];
        }
    }
}

/* Lists the devices, and undoes two side effects of that. Drivers built on LLVM take over the
 * program's signal handlers. Some loaders also split OCL_ICD_FILENAMES in place, which hides
 * drivers from the program's child processes. */
static void list_once(void) {
    char *names = getenv("OCL_ICD_FILENAMES");
    const size_t length = names ? strlen(names) : 0;
    struct sigaction before[STANDARD_SIGNALS];
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &before[number]);
    list_devices();
    for (size_t k = 0; k < length; k++)
        if (!names[k])
            names[k] = ':';
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        if (number != SIGKILL && number != SIGSTOP)
            sigaction(number, &before[number], NULL);
}

#define DRIVER_ADVICE                                                                              \
    "install your GPU's OpenCL driver (ROCm for AMD, the compute runtime for Intel), which "       \
    "`clinfo` should then list, or use backend cpu"

qb_status qb_opencl_count_devices(size_t *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    QB_TRY(qb_opencl_start());
    pthread_once(&once, list_once);
    QB_REQUIRE(*count = known.count, QB_ERROR_UNAVAILABLE,
               "no OpenCL device was found: " DRIVER_ADVICE);
    return QB_OK;
}

qb_status qb_opencl_require_gpu(size_t index) {
    size_t count;
    QB_TRY(qb_opencl_count_devices(&count));
    QB_REQUIRE(known.gpus, QB_ERROR_UNAVAILABLE, "OpenCL lists no GPU: " DRIVER_ADVICE);
    return qb_check_device(index, known.gpus);
}

/* Starting every OpenCL driver takes time and memory, so a machine with no GPU is spared it. */
qb_gpu_presence qb_opencl_find_gpu(void) {
    const bool possible = qb_may_have_gpu();
    if (possible && qb_opencl_require_gpu(0) == QB_OK)
        return QB_GPU_USABLE;
    const bool exists = (possible && known.gpus) || qb_has_pci_gpu(QB_PCI_DEVICES, QB_PCI_AMD);
    return exists ? QB_GPU_UNUSABLE : QB_GPU_ABSENT;
}

/* Queries a number of 32 or 64 bits. Returns 0 if the device does not know the query's name. */
static size_t number_of(void *id, uint32_t name) {
    uint64_t value = 0;
    return qb_cl.clGetDeviceInfo(id, name, sizeof value, &value, NULL) == 0 ? (size_t)value : 0;
}

static qb_status text_of(int (*query)(void *, QB_OPENCL_QUERY), void *id, uint32_t name,
                         qb_arena *arena, char **text) {
    size_t bytes;
    QB_TRY(qb_opencl_check(query(id, name, 0, NULL, &bytes), "a query"));
    QB_TAKE(arena, *text, bytes + 1);
    return qb_opencl_check(query(id, name, bytes, *text, NULL), "a query");
}

/* OpenCL reports little about a compute unit's threads, registers and local memory. The guesses
 * here suit most GPUs, and `qbaton tune` makes up for them on the others. */
static qb_gpu_limits usual_limits(const qb_opencl_device *device) {
    const size_t threads = qb_min(1024, number_of(device->id, QB_CL_DEVICE_MAX_WORK_GROUP_SIZE));
    const size_t local_bytes = qb_min(64 * KIB, number_of(device->id, QB_CL_DEVICE_LOCAL_MEM_SIZE));
    qb_gpu_limits limits = {.units =
                                qb_max(1, number_of(device->id, QB_CL_DEVICE_MAX_COMPUTE_UNITS)),
                            .warp_threads = qb_min(32, threads),
                            .group_threads = threads,
                            .unit_threads = 2048,
                            .unit_groups = 16,
                            .group_local_bytes = local_bytes,
                            .unit_local_bytes = qb_max(local_bytes, 64 * KIB),
                            .unit_registers = 65536,
                            .thread_registers = 128,
                            .memory_bytes = number_of(device->id, QB_CL_DEVICE_GLOBAL_MEM_SIZE),
                            .buffer_bytes = number_of(device->id, QB_CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                            .has_watchdog = true};
    /* A CPU runs a group's threads in a loop, and each core runs one group at a time. */
    if (!device->is_gpu) {
        limits.group_threads = qb_min(threads, 256);
        limits.unit_groups = 1;
    }
    return limits;
}

static void know_nvidia(qb_opencl_device *device) {
    qb_gpu_limits *limits = &device->info.limits;
    const size_t capability = 10 * number_of(device->id, QB_CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                              number_of(device->id, QB_CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    const bool is_large = capability == 80 || capability / 10 == 9 || capability / 10 == 10;
    device->is_nvidia = true;
    device->ptx_capability = capability >= 70 ? (unsigned)capability : 0;
    limits->unit_local_bytes = KIB * (capability == 80  ? 164
                                      : is_large        ? 228
                                      : capability > 80 ? 100
                                                        : 64);
    limits->unit_threads = is_large ? 2048 : 1024;
    limits->reserved_local_bytes = KIB;
    limits->group_local_bytes -= 64; /* The compiler adds a few bytes of its own. */
    limits->thread_registers = 255;
    limits->has_watchdog = number_of(device->id, QB_CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV);
}

/* Intel reports execution units as compute units, but a group runs on a subslice, whose execution
 * units share its local memory. Drivers that do not tell how many that is have about eight. */
static void know_intel_gpu(qb_opencl_device *device) {
    const size_t per_subslice = number_of(device->id, QB_CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL);
    qb_gpu_limits *limits = &device->info.limits;
    limits->units = qb_divide_up(limits->units, per_subslice ? per_subslice : 8);
}

static void know_amd(qb_opencl_device *device) {
    qb_gpu_limits *limits = &device->info.limits;
    limits->warp_threads =
        qb_max(limits->warp_threads, number_of(device->id, QB_CL_DEVICE_WAVEFRONT_WIDTH_AMD));
    limits->thread_registers = 256;
}

static qb_status choose_arithmetic(qb_opencl_device *device) {
    const char *text = getenv("QBATON_OPENCL_ARITHMETIC");
    if (!text || !*text)
        return QB_OK;
    const bool half = qb_span_is(qb_span_of(text), "half");
    QB_REQUIRE(half || qb_span_is(qb_span_of(text), "portable"), QB_ERROR_INVALID,
               "QBATON_OPENCL_ARITHMETIC must be half or portable, not '%s'",
               QB_QUOTE(qb_span_of(text)));
    device->ptx_capability = 0;
    device->has_half_floats = half;
    return QB_OK;
}

static qb_status describe(qb_opencl_device *device, qb_arena *arena) {
    char *name, *driver, *version, *platform, *extensions;
    QB_TRY(text_of(qb_cl.clGetDeviceInfo, device->id, QB_CL_DEVICE_NAME, arena, &name));
    QB_TRY(text_of(qb_cl.clGetDeviceInfo, device->id, QB_CL_DRIVER_VERSION, arena, &driver));
    QB_TRY(text_of(qb_cl.clGetDeviceInfo, device->id, QB_CL_DEVICE_VERSION, arena, &version));
    QB_TRY(text_of(qb_cl.clGetDeviceInfo, device->id, QB_CL_DEVICE_EXTENSIONS, arena, &extensions));
    QB_TRY(text_of(qb_cl.clGetPlatformInfo, device->platform, QB_CL_PLATFORM_VERSION, arena,
                   &platform));
    qb_gpu_info *info = &device->info;
    info->limits = usual_limits(device);
    QB_REQUIRE(info->limits.group_threads && info->limits.group_local_bytes &&
                   info->limits.memory_bytes && info->limits.buffer_bytes,
               QB_ERROR_DEVICE, "the OpenCL driver does not tell the limits of %s", name);
    info->limits.has_float64 = strstr(extensions, "cl_khr_fp64");
    device->has_half_floats = strstr(extensions, "cl_khr_fp16");
    if (strstr(extensions, "cl_nv_device_attribute_query"))
        know_nvidia(device);
    if (device->is_gpu && number_of(device->id, QB_CL_DEVICE_VENDOR_ID) == QB_PCI_INTEL)
        know_intel_gpu(device);
    if (strstr(extensions, "cl_amd_device_attribute_query"))
        know_amd(device);
    QB_TRY(choose_arithmetic(device));
    snprintf(info->name, sizeof info->name, "%s", name);
    snprintf(info->toolchain, sizeof info->toolchain, "%s arithmetic, driver %s, %s, %s",
             device->ptx_capability    ? "PTX"
             : device->has_half_floats ? "half"
                                       : "portable",
             driver, version, platform);
    return QB_OK;
}

qb_status qb_opencl_describe(size_t index, qb_opencl_device *device) {
    size_t count;
    QB_TRY(qb_opencl_count_devices(&count));
    QB_TRY(qb_check_device(index, count));
    *device =
        (qb_opencl_device){index, known.platforms[index], known.ids[index], index < known.gpus};
    qb_arena arena = {0};
    const qb_status status = describe(device, &arena);
    qb_arena_free(&arena);
    return status;
}

static pthread_mutex_t context_lock = PTHREAD_MUTEX_INITIALIZER;
static void *contexts[MOST_DEVICES];
static size_t context_users[MOST_DEVICES];

qb_status qb_opencl_share_context(const qb_opencl_device *device, void **context) {
    const intptr_t properties[] = {QB_CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    const size_t index = device->index;
    int result = 0;
    pthread_mutex_lock(&context_lock);
    if (!context_users[index])
        contexts[index] = qb_cl.clCreateContext(properties, 1, &device->id, NULL, NULL, &result);
    context_users[index] += result == 0;
    *context = result == 0 ? contexts[index] : NULL;
    pthread_mutex_unlock(&context_lock);
    return qb_opencl_check(result, "clCreateContext");
}

void qb_opencl_leave_context(const qb_opencl_device *device) {
    pthread_mutex_lock(&context_lock);
    if (--context_users[device->index] == 0)
        qb_cl.clReleaseContext(contexts[device->index]);
    pthread_mutex_unlock(&context_lock);
}
