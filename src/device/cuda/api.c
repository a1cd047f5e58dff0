#include "device/cuda/api.h"

#include "device/presence.h"

#include <pthread.h>

qb_cuda_api qb_cu;

static qb_start start;
static bool present;

qb_status qb_cuda_check(int result, const char *function) {
    if (result == 0)
        return QB_OK;
    QB_REQUIRE(result != QB_CU_OUT_OF_MEMORY, QB_ERROR_MEMORY,
               "%s ran out of memory: " QB_MEMORY_ADVICE, function);
    const char *meaning = NULL;
    qb_cu.cuGetErrorString(result, &meaning);
    return QB_FAIL(QB_ERROR_DEVICE, "%s failed: %s (CUDA error %d)", function,
                   meaning ? meaning : "unknown", result);
}

static qb_status load(qb_cuda_api *api) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    present = library || qb_has_pci_gpu(QB_PCI_DEVICES, QB_PCI_NVIDIA);
    QB_REQUIRE(
        library, QB_ERROR_UNAVAILABLE,
        "no NVIDIA driver was found (%s): install one for CUDA 12 or later, give a container "
        "access to the GPU, or use backend cpu",
        dlerror());
    QB_REQUIRE(QB_LOAD_FUNCTIONS(QB_CUDA_FUNCTIONS), QB_ERROR_UNAVAILABLE,
               "the NVIDIA driver is too old; install one for CUDA 12 or later (%s)", dlerror());
    const int result = api->cuInit(0);
    present = result != QB_CU_NO_DEVICE && result != QB_CU_STUB_LIBRARY;
    return qb_cuda_check(result, "cuInit");
}

static void start_once(void) {
    qb_record_start(&start, load(&qb_cu));
}

qb_status qb_cuda_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return qb_require_started(&start);
}

bool qb_cuda_is_present(void) {
    return qb_cuda_start() == QB_OK || present;
}
