#include "device/cuda/nvrtc.h"

#include "base/bits.h"
#include "device/cuda/api.h"
#include "device/driver.h"
#include "device/library.h"

#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OLDEST_CUDA = 12, OLDEST_CAPABILITY = 70 };

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion, int *, int *)                                                                  \
    X(nvrtcGetNumSupportedArchs, int *)                                                            \
    X(nvrtcGetSupportedArchs, int *)                                                               \
    X(nvrtcCreateProgram, void **, const char *, const char *, int, const char *const *,           \
      const char *const *)                                                                         \
    X(nvrtcDestroyProgram, void **)                                                                \
    X(nvrtcCompileProgram, void *, int, const char *const *)                                       \
    X(nvrtcGetProgramLogSize, void *, size_t *)                                                    \
    X(nvrtcGetProgramLog, void *, char *)                                                          \
    X(nvrtcGetCUBINSize, void *, size_t *)                                                         \
    X(nvrtcGetCUBIN, void *, char *)                                                               \
    X(nvrtcGetPTXSize, void *, size_t *)                                                           \
    X(nvrtcGetPTX, void *, char *)

typedef struct nvrtc_api {
    NVRTC_FUNCTIONS(QB_DECLARE_FUNCTION)
} nvrtc_api;

static nvrtc_api nvrtc;
static bool loaded;

#define NVRTC_TRY(function, ...)                                                                   \
    do {                                                                                           \
        const int result_ = nvrtc.function(__VA_ARGS__);                                           \
        QB_REQUIRE(result_ == 0, QB_ERROR_DEVICE, #function " failed with NVRTC error %d",         \
                   result_);                                                                       \
    } while (0)

/* NVRTC opens its library of built-ins by name alone. That fails if its folder is not on the
 * loader's search path, unless the library is already loaded. */
static void preload_builtins(const char *nvrtc_path) {
    const char *slash = strrchr(nvrtc_path, '/');
    int major, minor;
    char path[PATH_MAX];
    if (slash && nvrtc.nvrtcVersion(&major, &minor) == 0) {
        snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc_path),
                 nvrtc_path, major, minor);
        dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
}

static bool load(const char *path) {
    nvrtc_api functions, *api = &functions;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !QB_LOAD_FUNCTIONS(NVRTC_FUNCTIONS))
        return false;
    nvrtc = functions;
    preload_builtins(path);
    return true;
}

static bool load_below(const char *root, const char *folder, int major) {
    char pattern[2 * PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/%s/libnvrtc.so.%d", root ? root : "", folder, major);
    if (!root || glob(pattern, GLOB_NOCHECK, NULL, &found) != 0)
        return false;
    bool success = false;
    for (size_t k = 0; k < found.gl_pathc && !success; k++)
        success = load(found.gl_pathv[k]);
    globfree(&found);
    return success;
}

static const char *folder_of(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = 0;
    return slash ? path : NULL;
}

static bool search(int major) {
    char name[32], module[PATH_MAX] = {0}, program[PATH_MAX] = {0};
    Dl_info self;
    if (dladdr(&nvrtc, &self) && self.dli_fname)
        snprintf(module, sizeof module, "%s", self.dli_fname);
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = 0;
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    /* After the loader's own search path, this tries NVIDIA's Python wheel, first beside qbaton's
     * package and then in the running program's environment, and lastly CUDA toolkits. */
    return load(name) || load_below(folder_of(module), "../nvidia/*/lib", major) ||
           load_below(folder_of(program), "../lib/python3*/*-packages/nvidia/*/lib", major) ||
           load_below(getenv("CUDA_HOME"), "lib*", major) ||
           load_below(getenv("CUDA_PATH"), "lib*", major) ||
           load_below("/usr/local", "cuda*/lib*", major);
}

/* Chooses the newest architecture that NVRTC knows, that the GPU can run, and that QBATON_CUDA_ARCH
 * allows. */
static qb_status choose_architecture(int capability, qb_arena *arena, int *chosen) {
    const char *text = getenv("QBATON_CUDA_ARCH");
    uint64_t newest = (uint64_t)capability;
    QB_REQUIRE(!text || !*text || qb_parse_unsigned(qb_span_of(text), &newest), QB_ERROR_INVALID,
               "QBATON_CUDA_ARCH must be a number such as 80, not '%s'",
               QB_QUOTE(qb_span_of(text)));
    newest = qb_min(newest, (size_t)capability);
    QB_REQUIRE(newest >= OLDEST_CAPABILITY, QB_ERROR_UNAVAILABLE,
               "compute capability %d.%d is too old for the kernels", (int)newest / 10,
               (int)newest % 10);
    int major, minor, count, *known;
    NVRTC_TRY(nvrtcVersion, &major, &minor);
    NVRTC_TRY(nvrtcGetNumSupportedArchs, &count);
    QB_TAKE(arena, known, (size_t)count);
    NVRTC_TRY(nvrtcGetSupportedArchs, known);
    *chosen = 0;
    for (int k = 0; k < count; k++)
        if (known[k] <= (int)newest && known[k] > *chosen)
            *chosen = known[k];
    QB_REQUIRE(*chosen >= OLDEST_CAPABILITY, QB_ERROR_UNAVAILABLE,
               "compute capability %d.%d is too old for NVRTC %d.%d: install qbaton's `cuda` extra "
               "or a CUDA %d toolkit, or set QBATON_NVRTC to its NVRTC",
               (int)newest / 10, (int)newest % 10, major, minor, OLDEST_CUDA);
    return QB_OK;
}

/* Gives the lowest capability among the GPUs that are new enough for the kernels, or INT_MAX if
 * there is none. An NVRTC that can compile for that GPU serves the newer ones too, through PTX. */
static qb_status find_lowest_capability(int *lowest) {
    int count;
    QB_CUDA_TRY(cuDeviceGetCount, &count);
    *lowest = INT_MAX;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device, major, minor;
        QB_CUDA_TRY(cuDeviceGet, &device, ordinal);
        QB_CUDA_TRY(cuDeviceGetAttribute, &major, QB_CU_CAPABILITY_MAJOR, device);
        QB_CUDA_TRY(cuDeviceGetAttribute, &minor, QB_CU_CAPABILITY_MINOR, device);
        const int capability = 10 * major + minor;
        if (capability >= OLDEST_CAPABILITY && capability < *lowest)
            *lowest = capability;
    }
    return QB_OK;
}

static bool can_compile_for(int capability) {
    qb_arena arena = {0};
    int architecture;
    const qb_status status = choose_architecture(capability, &arena, &architecture);
    qb_arena_free(&arena);
    return status == QB_OK;
}

/* Loads the newest NVRTC that can compile for every GPU. If none can, the last one found stays
 * loaded, since it may serve some of the GPUs, and compiling for another says what to install. */
static qb_status find(int driver_major) {
    const char *chosen = getenv("QBATON_NVRTC");
    if (chosen && *chosen) {
        QB_REQUIRE(loaded = load(chosen), QB_ERROR_UNAVAILABLE, "QBATON_NVRTC: %s", dlerror());
        return QB_OK;
    }
    int capability;
    QB_TRY(find_lowest_capability(&capability));
    for (int major = driver_major; major >= OLDEST_CUDA; major--) {
        loaded |= search(major);
        if (loaded && can_compile_for(capability))
            break;
    }
    QB_REQUIRE(
        loaded, QB_ERROR_UNAVAILABLE,
        "no NVRTC (libnvrtc) for CUDA %d to %d was found: install qbaton's `cuda` extra or a "
        "CUDA toolkit, or set QBATON_NVRTC to the library's path",
        OLDEST_CUDA, driver_major);
    return QB_OK;
}

qb_status qb_nvrtc_start(int driver_version, int *version) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const int driver_major = driver_version / 1000;
    QB_REQUIRE(driver_major >= OLDEST_CUDA, QB_ERROR_UNAVAILABLE,
               "the NVIDIA driver is for CUDA %d; install one for CUDA %d or later", driver_major,
               OLDEST_CUDA);
    pthread_mutex_lock(&lock);
    const qb_status status = loaded ? QB_OK : find(driver_major);
    pthread_mutex_unlock(&lock);
    QB_TRY(status);
    int major, minor;
    NVRTC_TRY(nvrtcVersion, &major, &minor);
    *version = 1000 * major + 10 * minor;
    return QB_OK;
}

static qb_status fail_with_log(void *program, qb_arena *arena) {
    size_t bytes;
    char *log;
    NVRTC_TRY(nvrtcGetProgramLogSize, program, &bytes);
    QB_TAKE(arena, log, bytes + 1);
    NVRTC_TRY(nvrtcGetProgramLog, program, log);
    return QB_FAIL(QB_ERROR_DEVICE, "NVRTC could not compile the kernel: %s", log);
}

/* Compiles to machine code if the chosen architecture is the GPU's own, because the driver may be
 * too old for this NVRTC's PTX. Otherwise it compiles to PTX, which the driver translates. */
static qb_status compile(void *program, int capability, qb_arena *arena, qb_span *image) {
    int architecture;
    QB_TRY(choose_architecture(capability, arena, &architecture));
    const bool native = architecture == capability;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", native ? "sm" : "compute",
             architecture);
    const char *const flags[] = {target, "--std=c++17", "--fmad=false"};
    if (nvrtc.nvrtcCompileProgram(program, QB_COUNT_OF(flags), flags) != 0)
        return fail_with_log(program, arena);
    size_t bytes;
    if (native)
        NVRTC_TRY(nvrtcGetCUBINSize, program, &bytes);
    else
        NVRTC_TRY(nvrtcGetPTXSize, program, &bytes);
    char *code;
    QB_TAKE(arena, code, bytes);
    *image = (qb_span){code, code + bytes};
    if (native)
        NVRTC_TRY(nvrtcGetCUBIN, program, code);
    else
        NVRTC_TRY(nvrtcGetPTX, program, code);
    return QB_OK;
}

qb_status qb_nvrtc_compile(const char *defines, const char *source, int capability, qb_arena *arena,
                           qb_span *image) {
    const char *const names[] = {"defines.h", "prelude.h", "kernel.h"};
    const char *const texts[] = {defines, qb_cuda_prelude, source};
    void *program;
    NVRTC_TRY(nvrtcCreateProgram, &program,
              "#include \"defines.h\"\n#include \"prelude.h\"\n#include \"kernel.h\"\n",
              "qbaton.cu", QB_COUNT_OF(names), texts, names);
    const qb_status status = compile(program, capability, arena, image);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
