/* Kernels from the cache or, failing that, from the compiler. */
#ifndef QB_DEVICE_BUILD_H
#define QB_DEVICE_BUILD_H

#include "relay/gpu/engine.h"

/* Like the driver's `build`. `remembered` tells whether the kernel came from the cache. */
qb_status qb_gpu_build(const qb_gpu_engine *engine, const qb_gpu_program *program,
                       qb_gpu_kernel **kernel, size_t *resident_groups, bool *remembered);

/* Puts the kernel into the cache if it can. */
void qb_gpu_remember(const qb_gpu_engine *engine, const qb_gpu_program *program,
                     const qb_gpu_kernel *kernel);

/* Sets the helper's kernel only if it succeeds. */
qb_status qb_gpu_build_helper(const qb_gpu_engine *engine, const char *source,
                              qb_precision precision, qb_gpu_helper *helper);
void qb_gpu_release_helper(const qb_gpu_engine *engine, qb_gpu_helper *helper);

#endif
