/* The part of the CUDA driver API in use, declared here so that building needs no toolkit. */
#ifndef QB_DEVICE_CUDA_API_H
#define QB_DEVICE_CUDA_API_H

#include "base/error.h"
#include "device/library.h"

enum {
    QB_CU_OUT_OF_MEMORY = 2,
    QB_CU_STUB_LIBRARY = 34,
    QB_CU_NO_DEVICE = 100,
    QB_CU_INVALID_CONTEXT = 201,
    QB_CU_NOT_READY = 600,
    QB_CU_STREAM_NON_BLOCKING = 1,
    QB_CU_POINTER_DEVICE_ORDINAL = 9,
    QB_CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8,
    QB_CU_FUNCTION_LARGE_CLUSTERS_ALLOWED = 14,
};

typedef enum qb_cu_attribute {
    QB_CU_THREADS_PER_BLOCK = 1,
    QB_CU_WARP_SIZE = 10,
    QB_CU_MULTIPROCESSORS = 16,
    QB_CU_KERNEL_EXEC_TIMEOUT = 17,
    QB_CU_THREADS_PER_MULTIPROCESSOR = 39,
    QB_CU_UNIFIED_ADDRESSING = 41,
    QB_CU_CAPABILITY_MAJOR = 75,
    QB_CU_CAPABILITY_MINOR = 76,
    QB_CU_SHARED_BYTES_PER_MULTIPROCESSOR = 81,
    QB_CU_REGISTERS_PER_MULTIPROCESSOR = 82,
    QB_CU_SHARED_BYTES_PER_BLOCK_OPT_IN = 97,
    QB_CU_BLOCKS_PER_MULTIPROCESSOR = 106,
    QB_CU_RESERVED_SHARED_BYTES_PER_BLOCK = 111,
    QB_CU_CLUSTER_LAUNCH = 120,
} qb_cu_attribute;

typedef struct qb_cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream, *attributes;
    unsigned num_attributes;
} qb_cu_launch_config;

/* Contexts, modules, functions and streams are pointers; a device is an int. */
#define QB_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit, unsigned)                                                                            \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuGetErrorString, int, const char **)                                                        \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceTotalMem_v2, size_t *, int)                                                          \
    X(cuPointerGetAttribute, void *, int, uint64_t)                                                \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                      \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxPushCurrent_v2, void *)                                                                 \
    X(cuCtxPopCurrent_v2, void **)                                                                 \
    X(cuModuleLoadData, void **, const void *)                                                     \
    X(cuModuleUnload, void *)                                                                      \
    X(cuModuleGetFunction, void **, void *, const char *)                                          \
    X(cuFuncSetAttribute, void *, int, int)                                                        \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, void *, int, size_t)                     \
    X(cuOccupancyMaxActiveClusters, int *, void *, const qb_cu_launch_config *)                    \
    X(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    X(cuMemFree_v2, uint64_t)                                                                      \
    X(cuMemAllocHost_v2, void **, size_t)                                                          \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemcpyHtoDAsync_v2, uint64_t, const void *, size_t, void *)                                \
    X(cuMemcpyDtoHAsync_v2, void *, uint64_t, size_t, void *)                                      \
    X(cuMemsetD32Async, uint64_t, unsigned, size_t, void *)                                        \
    X(cuStreamCreate, void **, unsigned)                                                           \
    X(cuStreamDestroy_v2, void *)                                                                  \
    X(cuStreamQuery, void *)                                                                       \
    X(cuStreamSynchronize, void *)                                                                 \
    X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, void *, void **, void **)

typedef struct qb_cuda_api {
    QB_CUDA_FUNCTIONS(QB_DECLARE_FUNCTION)
} qb_cuda_api;

/* The driver's functions, which may be called once qb_cuda_start has succeeded. */
extern qb_cuda_api qb_cu;

/* Loads and initialises the driver, once. Fails unless it sees a device. */
qb_status qb_cuda_start(void);

/* Whether there is a GPU, even if its driver is missing or fails to start. */
bool qb_cuda_is_present(void);

qb_status qb_cuda_check(int result, const char *function);

#define QB_CUDA_TRY(function, ...) QB_TRY(qb_cuda_check(qb_cu.function(__VA_ARGS__), #function))

#endif
