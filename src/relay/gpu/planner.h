/* Chooses between the two decoding kernels, and completes the chosen one's plan. */
#ifndef QB_RELAY_GPU_PLANNER_H
#define QB_RELAY_GPU_PLANNER_H

#include "relay/gpu/plan.h"

/* Takes the resident kernel where it serves, and otherwise the tiled one. */
qb_status qb_plan_init(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                       const qb_shape *wish);

/* The time of an iteration on a full unit, counted in edge updates. */
size_t qb_iteration_work(const qb_problem *problem, const qb_shape *shape);

#endif
