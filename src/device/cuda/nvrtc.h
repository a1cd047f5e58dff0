/* NVIDIA's run-time compiler. */
#ifndef QB_DEVICE_CUDA_NVRTC_H
#define QB_DEVICE_CUDA_NVRTC_H

#include "base/text.h"

/* Finds and loads an NVRTC that knows the machine's GPUs, and whose output the driver can run. The
 * driver must have been started. `driver_version` has the form 12080 for CUDA 12.8, and `version`
 * receives NVRTC's own version in the same form. */
qb_status qb_nvrtc_start(int driver_version, int *version);

/* Compiles for a compute capability such as 90, into something that cuModuleLoadData takes.
 * QBATON_CUDA_ARCH names an older capability to compile for, to test its code on a newer GPU. */
qb_status qb_nvrtc_compile(const char *defines, const char *source, int capability, qb_arena *arena,
                           qb_span *image);

#endif
