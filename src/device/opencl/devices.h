/* The machine's OpenCL devices, and what each can do. */
#ifndef QB_DEVICE_OPENCL_DEVICES_H
#define QB_DEVICE_OPENCL_DEVICES_H

#include "device/driver.h"

typedef struct qb_opencl_device {
    size_t index;
    void *platform, *id;
    bool is_gpu;
    qb_gpu_info info;
    bool is_nvidia;
    /* These choose the kernels' arithmetic: NVIDIA's own instructions if `ptx_capability` is not 0,
     * or else OpenCL's half floats if the device has them, or else floats. */
    unsigned ptx_capability;
    bool has_half_floats;
} qb_opencl_device;

/* Devices are numbered across the platforms, GPUs first. Fails if there are none. */
qb_status qb_opencl_count_devices(size_t *count);

/* Describes a device. Setting QBATON_OPENCL_ARITHMETIC to "half" or "portable" makes it use that
 * arithmetic even if it has a faster one, so that each kind can be tested. */
qb_status qb_opencl_describe(size_t index, qb_opencl_device *device);

/* A context takes long to make and much of the device's memory, so a device's users share one. */
qb_status qb_opencl_share_context(const qb_opencl_device *device, void **context);
void qb_opencl_leave_context(const qb_opencl_device *device);

qb_status qb_opencl_require_gpu(size_t index);

/* Tells whether OpenCL has a GPU to use. An AMD GPU that is on the PCI bus but that OpenCL does not
 * list counts as unusable, so that the user hears of the missing driver. */
qb_gpu_presence qb_opencl_find_gpu(void);

#endif
