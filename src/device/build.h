/* Kernels from the cache or, failing that, from the compiler. */
#ifndef QB_DEVICE_BUILD_H
#define QB_DEVICE_BUILD_H

#include "device/cache.h"
#include "device/device.h"

typedef struct qb_kernel {
    const qb_device *device;
    qb_gpu_kernel *handle;
    size_t resident_groups; /* How many groups the device holds at once. */
    /* Only kernels that have passed a known-answer test enter the cache. So this is true for one
     * that came from there, and the caller must test one that did not. */
    bool proven;
    qb_digest key;
} qb_kernel;

/* The kernel is discarded when the arena is freed. Fails with QB_ERROR_UNSUPPORTED if the device
 * cannot run groups of the program's size. */
qb_status qb_kernel_build(const qb_device *device, const qb_gpu_program *program, qb_arena *arena,
                          qb_kernel **kernel);

/* Marks the kernel as having passed its test, and puts it into the cache if that can be done. */
void qb_kernel_approve(qb_kernel *kernel);

/* The failure for a kernel whose known-answer test showed `difference`. */
qb_status qb_fail_known_answer_test(const qb_device *device, const char *difference);

#endif
