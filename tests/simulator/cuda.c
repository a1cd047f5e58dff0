/* A stand-in for libcuda: a small Hopper whose memory is the host's. It tests the host code and the
 * kernel's logic where there is no GPU, and says nothing about real hardware.
 *
 * With nvrtc.c it runs kernels. With the real NVRTC it takes their machine code, which it cannot
 * run, and saves it as $SIMULATOR_SCRATCH/kernel.cubin. */
#include "device/cuda/api.h"
#include "relay/gpu/kernels/interface.h"

#include <elf.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { INVALID = 1, LAUNCH_FAILED = 719 };

static _Thread_local int contexts_pushed;
static char some_handle;
static _Atomic size_t bytes_in_use;
static _Atomic int sticky_error; /* After a crash, a real driver fails every wait. */

/* A word of the first record that reaches the host only when the host waits for the stream. */
static uint32_t *late_word, late_value;

#define NEEDS_CONTEXT                                                                              \
    if (!contexts_pushed)                                                                          \
    return QB_CU_INVALID_CONTEXT

#define GIVES(pointer, value) (*(pointer) = (value), 0)

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static bool is_missing(int device) {
    return device >= setting("SIMULATOR_DEVICES", 1);
}

int cuInit(unsigned flags) {
    return flags ? INVALID : setting("SIMULATOR_INIT_RESULT", 0);
}

/* The real NVRTC asks for the driver's cache this way. */
int cuGetExportTable(const void **table, const void *id) {
    (void)id;
    *table = NULL;
    return INVALID;
}

int cuDriverGetVersion(int *version) {
    return GIVES(version, setting("SIMULATOR_DRIVER_VERSION", 13000));
}

int cuGetErrorString(int result, const char **text) {
    return GIVES(text, result == QB_CU_OUT_OF_MEMORY ? "out of memory" : "simulated failure");
}

int cuDeviceGetCount(int *count) {
    return GIVES(count, setting("SIMULATOR_DEVICES", 1));
}

int cuDeviceGet(int *device, int ordinal) {
    return GIVES(device, ordinal);
}

int cuDeviceGetName(char *name, int capacity, int device) {
    snprintf(name, capacity, "Simulated GPU %d", device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    const int capability = setting("SIMULATOR_CAPABILITY", 90);
    const int values[] = {
        [QB_CU_THREADS_PER_BLOCK] = 1024,
        [QB_CU_WARP_SIZE] = 32,
        [QB_CU_MULTIPROCESSORS] = 3,
        [QB_CU_KERNEL_EXEC_TIMEOUT] = setting("SIMULATOR_WATCHDOG", 0),
        [QB_CU_THREADS_PER_MULTIPROCESSOR] = capability == 75 ? 1024 : 2048,
        [QB_CU_UNIFIED_ADDRESSING] = 1,
        [QB_CU_CAPABILITY_MAJOR] = capability / 10,
        [QB_CU_CAPABILITY_MINOR] = capability % 10,
        [QB_CU_SHARED_BYTES_PER_MULTIPROCESSOR] = 228 * 1024,
        [QB_CU_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [QB_CU_SHARED_BYTES_PER_BLOCK_OPT_IN] = 227 * 1024,
        [QB_CU_BLOCKS_PER_MULTIPROCESSOR] = capability == 90 ? 32 : 16,
        [QB_CU_RESERVED_SHARED_BYTES_PER_BLOCK] = 1024,
        [QB_CU_CLUSTER_LAUNCH] = capability >= 90,
    };
    return is_missing(device) ? INVALID : GIVES(value, values[attribute]);
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    const size_t kib = (size_t)setting("SIMULATOR_MEMORY_KIB", 1 << 20);
    return is_missing(device) ? INVALID : GIVES(bytes, kib << 10);
}

/* All memory counts as that of device 0. */
int cuPointerGetAttribute(int *ordinal, int attribute, const void *address) {
    return attribute == QB_CU_POINTER_DEVICE_ORDINAL && address ? GIVES(ordinal, 0) : INVALID;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (setting("SIMULATOR_IS_FULL", 0))
        return QB_CU_OUT_OF_MEMORY;
    return is_missing(device) ? INVALID : GIVES(context, &some_handle);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    return is_missing(device) ? INVALID : 0;
}

int cuCtxPushCurrent_v2(void *context) {
    return context ? GIVES(&contexts_pushed, contexts_pushed + 1) : INVALID;
}

int cuCtxPopCurrent_v2(void **context) {
    NEEDS_CONTEXT;
    contexts_pushed--;
    return GIVES(context, &some_handle);
}

static int save_machine_code(const Elf64_Ehdr *image) {
    const size_t sections = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    const size_t segments = image->e_phoff + (size_t)image->e_phnum * image->e_phentsize;
    char path[1024];
    snprintf(path, sizeof path, "%s/kernel.cubin", getenv("SIMULATOR_SCRATCH"));
    FILE *file = fopen(path, "wb");
    return !file || !fwrite(image, sections > segments ? sections : segments, 1, file) ||
           fclose(file);
}

int cuModuleLoadData(void **module, const void *image) {
    NEEDS_CONTEXT;
    const bool is_machine_code = memcmp(image, ELFMAG, SELFMAG) == 0;
    *module = dlopen(is_machine_code ? NULL : image, RTLD_NOW);
    return !*module || (is_machine_code && save_machine_code(image)) ? INVALID : 0;
}

int cuModuleUnload(void *module) {
    NEEDS_CONTEXT;
    return dlclose(module);
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    return strcmp(name, "run") != 0 ? INVALID : GIVES(function, dlsym(module, "simulate"));
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
    (void)function;
    if (attribute == QB_CU_FUNCTION_LARGE_CLUSTERS_ALLOWED)
        return 0;
    return attribute == QB_CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES && value <= 227 * 1024 ? 0
                                                                                       : INVALID;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function, int threads,
                                                size_t bytes) {
    (void)function;
    return GIVES(blocks,
                 threads <= setting("SIMULATOR_LARGEST_BLOCK", 1024) && bytes <= 227 * 1024);
}

int cuOccupancyMaxActiveClusters(int *clusters, void *function, const qb_cu_launch_config *config) {
    (void)function;
    return GIVES(clusters,
                 config->grid[0] <= (unsigned)setting("SIMULATOR_LARGEST_CLUSTER", 16) ? 2 : 0);
}

int cuMemAllocHost_v2(void **memory, size_t bytes) {
    NEEDS_CONTEXT;
    if (!bytes)
        return INVALID;
    if (bytes > (size_t)setting("SIMULATOR_LARGEST_ALLOCATION", 1 << 30) ||
        !(*memory = malloc(bytes)))
        return QB_CU_OUT_OF_MEMORY;
    memset(*memory, 0xa5, bytes);
    bytes_in_use += malloc_usable_size(*memory);
    return 0;
}

int cuMemFreeHost(void *memory) {
    NEEDS_CONTEXT;
    bytes_in_use -= malloc_usable_size(memory);
    free(memory);
    return 0;
}

int cuMemGetInfo_v2(size_t *left, size_t *total) {
    NEEDS_CONTEXT;
    return cuDeviceTotalMem_v2(total, 0) || GIVES(left, *total - bytes_in_use);
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    NEEDS_CONTEXT;
    if (setting("SIMULATOR_LOG_LAUNCHES", 0))
        fputs("copy\n", stderr);
    memcpy(to, from, bytes);
    return stream ? 0 : INVALID;
}

int cuMemsetD32Async(uint32_t *words, unsigned value, size_t count, void *stream) {
    NEEDS_CONTEXT;
    while (count)
        words[--count] = value;
    return stream ? 0 : INVALID;
}

int cuStreamCreate(void **stream, unsigned flags) {
    NEEDS_CONTEXT;
    return flags == QB_CU_STREAM_NON_BLOCKING ? GIVES(stream, &some_handle) : INVALID;
}

int cuStreamSynchronize(void *stream) {
    NEEDS_CONTEXT;
    if (late_word) {
        *late_word = late_value;
        late_word = NULL;
    }
    return !stream || stream == &some_handle ? sticky_error : INVALID;
}

/* A device address is a host pointer here. */
#define SAME_AS(function) __attribute__((alias(#function)))
int cuMemAlloc_v2(void **memory, size_t bytes) SAME_AS(cuMemAllocHost_v2);
int cuMemFree_v2(void *memory) SAME_AS(cuMemFreeHost);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream)
    SAME_AS(cuMemcpyHtoDAsync_v2);
int cuStreamQuery(void *stream) SAME_AS(cuStreamSynchronize);
int cuStreamDestroy_v2(void *stream) SAME_AS(cuStreamSynchronize);

static bool goes_wrong_in(const char *place) {
    const char *chosen = getenv("SIMULATOR_GOES_WRONG");
    return chosen && strcmp(chosen, place) == 0;
}

/* Spoils what a launch wrote, as a compiler's mistake on one path through the kernel would. Only
 * the decoding kernels have local memory. */
static void go_wrong(unsigned groups, unsigned local_bytes, void **arguments) {
    uint32_t *output = *(uint32_t **)arguments[QB_BUFFER_OUTPUT];
    uint32_t *counters = *(uint32_t **)arguments[QB_BUFFER_COUNTERS];
    if (!local_bytes) {
        if (output && goes_wrong_in("operation's output"))
            *(uint8_t *)output ^= 1;
        if (counters && goes_wrong_in("operation's counters"))
            counters[0] = 0;
        return;
    }
    const qb_decode_numbers *numbers = arguments[QB_BUFFERS];
    const size_t shot = goes_wrong_in("second lane")  ? groups
                        : goes_wrong_in("later shot") ? 2 * (size_t)groups
                        : goes_wrong_in("resumed launch") && numbers->resumed
                            ? numbers->num_shots - 1
                            : SIZE_MAX;
    if (shot < numbers->num_shots)
        output[shot * numbers->record.words + QB_RECORD_ITERATIONS] = 0;
}

typedef bool simulate(unsigned groups, unsigned threads, unsigned local_bytes, void **arguments);

int cuLaunchKernel(simulate *kernel, unsigned groups, unsigned groups_y, unsigned groups_z,
                   unsigned threads, unsigned threads_y, unsigned threads_z, unsigned local_bytes,
                   void *stream, void **arguments, void **extra) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    NEEDS_CONTEXT;
    if (!kernel || !groups || groups_y * groups_z * threads_y * threads_z != 1 || !stream || extra)
        return INVALID;
    if (setting("SIMULATOR_CRASHES", 0)) {
        sticky_error = LAUNCH_FAILED;
        return LAUNCH_FAILED;
    }
    uint32_t *output = *(uint32_t **)arguments[QB_BUFFER_OUTPUT];
    const int late = setting("SIMULATOR_LATE_WORD", -1);
    const uint32_t earlier_value = late < 0 ? 0 : output[late];
    pthread_mutex_lock(&one_at_a_time);
    if (setting("SIMULATOR_LOG_LAUNCHES", 0))
        fprintf(stderr, "launch of %u groups\n", groups);
    const bool ran =
        setting("SIMULATOR_DOES_NOTHING", 0) || kernel(groups, threads, local_bytes, arguments);
    pthread_mutex_unlock(&one_at_a_time);
    go_wrong(groups, local_bytes, arguments);
    if (setting("SIMULATOR_WRONG_ANSWERS", 0))
        output[QB_RECORD_WEIGHT_LOW] ^= 1;
    if (late >= 0) {
        late_word = &output[late];
        late_value = *late_word;
        *late_word = earlier_value;
    }
    return ran ? 0 : LAUNCH_FAILED;
}
