/* The part of OpenCL 1.2 in use, declared here so that building needs no headers or SDK. A test
 * checks the constants against the Khronos headers. */
#ifndef QB_DEVICE_OPENCL_API_H
#define QB_DEVICE_OPENCL_API_H

#include "base/error.h"
#include "device/library.h"

#define QB_OPENCL_CONSTANTS(X)                                                                     \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                           \
    X(OUT_OF_RESOURCES, -5)                                                                        \
    X(OUT_OF_HOST_MEMORY, -6)                                                                      \
    X(COMPLETE, 0)                                                                                 \
    X(DEVICE_TYPE_CPU, 2)                                                                          \
    X(DEVICE_TYPE_GPU, 4)                                                                          \
    X(DEVICE_TYPE_ACCELERATOR, 8)                                                                  \
    X(MEM_READ_WRITE, 1)                                                                           \
    X(MEM_ALLOC_HOST_PTR, 16)                                                                      \
    X(MAP_READ, 1)                                                                                 \
    X(MAP_WRITE, 2)                                                                                \
    X(PLATFORM_VERSION, 0x0901)                                                                    \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                            \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                          \
    X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                           \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101f)                                                              \
    X(DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                               \
    X(DEVICE_NAME, 0x102b)                                                                         \
    X(DRIVER_VERSION, 0x102d)                                                                      \
    X(DEVICE_VERSION, 0x102f)                                                                      \
    X(DEVICE_EXTENSIONS, 0x1030)                                                                   \
    X(CONTEXT_PLATFORM, 0x1084)                                                                    \
    X(PROGRAM_BINARY_SIZES, 0x1165)                                                                \
    X(PROGRAM_BINARIES, 0x1166)                                                                    \
    X(PROGRAM_BUILD_LOG, 0x1183)                                                                   \
    X(KERNEL_WORK_GROUP_SIZE, 0x11b0)                                                              \
    X(EVENT_COMMAND_EXECUTION_STATUS, 0x11d3)                                                      \
    X(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000)                                                  \
    X(DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001)                                                  \
    X(DEVICE_KERNEL_EXEC_TIMEOUT_NV, 0x4005)                                                       \
    X(DEVICE_WAVEFRONT_WIDTH_AMD, 0x4043)                                                          \
    X(DEVICE_VENDOR_ID, 0x1001)                                                                    \
    X(DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, 0x4254)

#define QB_OPENCL_ENUMERATOR(name, value) QB_CL_##name = (value),
enum { QB_OPENCL_CONSTANTS(QB_OPENCL_ENUMERATOR) };

/* Every object is a pointer, and bit fields have 64 bits. Callbacks are always NULL. */
#define QB_OPENCL_EVENTS uint32_t, void *const *, void **
#define QB_OPENCL_QUERY uint32_t, size_t, void *, size_t *

#define QB_OPENCL_FUNCTIONS(X)                                                                     \
    X(clGetPlatformIDs, uint32_t, void **, uint32_t *)                                             \
    X(clGetPlatformInfo, void *, QB_OPENCL_QUERY)                                                  \
    X(clGetDeviceIDs, void *, uint64_t, uint32_t, void **, uint32_t *)                             \
    X(clGetDeviceInfo, void *, QB_OPENCL_QUERY)                                                    \
    X(clReleaseContext, void *)                                                                    \
    X(clReleaseCommandQueue, void *)                                                               \
    X(clBuildProgram, void *, uint32_t, void *const *, const char *, void *, void *)               \
    X(clGetProgramInfo, void *, QB_OPENCL_QUERY)                                                   \
    X(clGetProgramBuildInfo, void *, void *, QB_OPENCL_QUERY)                                      \
    X(clReleaseProgram, void *)                                                                    \
    X(clGetKernelWorkGroupInfo, void *, void *, QB_OPENCL_QUERY)                                   \
    X(clSetKernelArg, void *, uint32_t, size_t, const void *)                                      \
    X(clReleaseKernel, void *)                                                                     \
    X(clReleaseMemObject, void *)                                                                  \
    X(clEnqueueUnmapMemObject, void *, void *, void *, QB_OPENCL_EVENTS)                           \
    X(clEnqueueWriteBuffer, void *, void *, uint32_t, size_t, size_t, const void *,                \
      QB_OPENCL_EVENTS)                                                                            \
    X(clEnqueueReadBuffer, void *, void *, uint32_t, size_t, size_t, void *, QB_OPENCL_EVENTS)     \
    X(clEnqueueNDRangeKernel, void *, void *, uint32_t, const size_t *, const size_t *,            \
      const size_t *, QB_OPENCL_EVENTS)                                                            \
    X(clGetEventInfo, void *, QB_OPENCL_QUERY)                                                     \
    X(clReleaseEvent, void *)                                                                      \
    X(clFlush, void *)                                                                             \
    X(clFinish, void *)

/* These functions return the object that they make, and give their error code through an extra last
 * argument. */
#define QB_OPENCL_MAKERS(X)                                                                        \
    X(clCreateContext, const intptr_t *, uint32_t, void *const *, void *, void *)                  \
    X(clCreateCommandQueue, void *, void *, uint64_t)                                              \
    X(clCreateProgramWithSource, void *, uint32_t, const char *const *, const size_t *)            \
    X(clCreateProgramWithBinary, void *, uint32_t, void *const *, const size_t *,                  \
      const char *const *, int *)                                                                  \
    X(clCreateKernel, void *, const char *)                                                        \
    X(clCreateBuffer, void *, uint64_t, size_t, void *)                                            \
    X(clEnqueueMapBuffer, void *, void *, uint32_t, uint64_t, size_t, size_t, QB_OPENCL_EVENTS)

#define QB_DECLARE_MAKER(name, ...) void *(*(name))(__VA_ARGS__, int *);

typedef struct qb_opencl_api {
    QB_OPENCL_FUNCTIONS(QB_DECLARE_FUNCTION)
    QB_OPENCL_MAKERS(QB_DECLARE_MAKER)
} qb_opencl_api;

/* OpenCL's functions, which may be called once qb_opencl_start has succeeded. */
extern qb_opencl_api qb_cl;

/* Loads the system's OpenCL library, once. */
qb_status qb_opencl_start(void);

qb_status qb_opencl_check(int result, const char *function);

#define QB_OPENCL_CALL(function, ...) qb_opencl_check(qb_cl.function(__VA_ARGS__), #function)

#define QB_OPENCL_MAKE(object, function, ...)                                                      \
    do {                                                                                           \
        int result_ = 0;                                                                           \
        (object) = qb_cl.function(__VA_ARGS__, &result_);                                          \
        QB_TRY(qb_opencl_check(result_, #function));                                               \
    } while (0)

#endif
