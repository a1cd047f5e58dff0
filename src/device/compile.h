/* Compiles a kernel so that the user can cancel. A GPU's compiler takes seconds and cannot be
 * stopped, so it runs on a thread of its own, which a cancelled call leaves to finish alone. */
#ifndef QB_DEVICE_COMPILE_H
#define QB_DEVICE_COMPILE_H

#include "device/device.h"

/* Does what the driver's `build` does without a binary. */
qb_status qb_compile(const qb_device *device, const qb_gpu_program *program, qb_gpu_kernel **kernel,
                     size_t *resident_groups);

#endif
