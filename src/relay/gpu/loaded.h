/* A decoding kernel that is compiled, with its tables on a device. */
#ifndef QB_RELAY_GPU_LOADED_H
#define QB_RELAY_GPU_LOADED_H

#include "device/build.h"
#include "relay/engine.h"
#include "relay/gpu/shape.h"

typedef struct qb_loaded_kernel {
    qb_relay_engine engine;
    qb_device *device;
    qb_shape shape;
    qb_kernel *kernel;
    qb_gpu_buffer tables;
    size_t groups;        /* The most in a launch. */
    atomic_size_t budget; /* A group's iterations in one launch. */

    /* The tiled kernel keeps its shots in flight in one buffer, so batches take turns with it. */
    qb_gpu_buffer scratch;
    qb_turn scratch_turn;
} qb_loaded_kernel;

#endif
