/* Compiles only if the library's own declarations of OpenCL's constants are Khronos's. */
#define CL_TARGET_OPENCL_VERSION 120
#include "device/opencl/api.h"

#include <CL/cl_ext.h>

#define CHECK(name, value) _Static_assert(CL_##name == (value), #name);
QB_OPENCL_CONSTANTS(CHECK)
