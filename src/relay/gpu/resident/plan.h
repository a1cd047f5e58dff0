/* Plans the resident kernel: its shape, its own tables and its defines. */
#ifndef QB_RELAY_GPU_RESIDENT_PLAN_H
#define QB_RELAY_GPU_RESIDENT_PLAN_H

#include "relay/gpu/plan.h"

/* Fails with QB_ERROR_UNSUPPORTED if the kernel cannot serve the problem within the limits. */
qb_status qb_plan_resident(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                           const qb_shape *wish);

#endif
