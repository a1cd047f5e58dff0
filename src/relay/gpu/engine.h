/* The GPU back end, for any driver. */
#ifndef QB_RELAY_GPU_ENGINE_H
#define QB_RELAY_GPU_ENGINE_H

#include "device/cache.h"
#include "relay/engine.h"

/* The kernel's shape is that of QBATON_KERNEL_SHAPE, or else the tuned one, or else the planner's.
 */
qb_relay_engine_maker qb_gpu_engine;

/* The key under which the cache holds a problem's tuned shape. */
qb_digest qb_tuning_key(const qb_device *device, const qb_problem *problem);

#endif
