/* Plans a decoding kernel, compiles it, puts its tables on a device and tests it. */
#ifndef QB_RELAY_GPU_LOAD_H
#define QB_RELAY_GPU_LOAD_H

#include "relay/gpu/loaded.h"

/* The planner makes the choices that `wish` leaves open. After a failure, the device holds nothing
 * of the attempt. */
qb_status qb_load_kernel(const qb_problem *problem, qb_device *device, const qb_shape *wish,
                         qb_arena *arena, qb_loaded_kernel **loaded);

#endif
