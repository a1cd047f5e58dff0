#include "device/opencl/api.h"

#include <pthread.h>

#ifdef __APPLE__
#define LIBRARY "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#else
#define LIBRARY "libOpenCL.so.1"
#endif

qb_opencl_api qb_cl;

static qb_start start;

qb_status qb_opencl_check(int result, const char *function) {
    QB_REQUIRE(result != QB_CL_MEM_OBJECT_ALLOCATION_FAILURE && result != QB_CL_OUT_OF_HOST_MEMORY,
               QB_ERROR_MEMORY, "%s ran out of memory: " QB_MEMORY_ADVICE, function);
    QB_REQUIRE(result != QB_CL_OUT_OF_RESOURCES, QB_ERROR_MEMORY,
               "%s ran out of memory or another resource of the device: " QB_MEMORY_ADVICE,
               function);
    QB_REQUIRE(result == 0, QB_ERROR_DEVICE, "%s failed with OpenCL error %d", function, result);
    return QB_OK;
}

/* If the process already has an OpenCL library, such as a simulator's, that one is used in place of
 * the system's. */
static qb_status load(qb_opencl_api *api) {
    void *library = dlopen(NULL, RTLD_NOW);
    if (!dlsym(library, "clGetPlatformIDs"))
        library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    QB_REQUIRE(library, QB_ERROR_UNAVAILABLE,
               "no OpenCL loader was found (%s): install one, such as Debian's ocl-icd-libopencl1, "
               "and your GPU's OpenCL driver",
               dlerror());
    QB_REQUIRE(QB_LOAD_FUNCTIONS(QB_OPENCL_FUNCTIONS) && QB_LOAD_FUNCTIONS(QB_OPENCL_MAKERS),
               QB_ERROR_UNAVAILABLE, "the OpenCL loader is too old; install one for 1.2 (%s)",
               dlerror());
    return QB_OK;
}

static void start_once(void) {
    qb_record_start(&start, load(&qb_cl));
}

qb_status qb_opencl_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return qb_require_started(&start);
}
