/* Chooses between the two decoding kernels, and completes the chosen one's plan. */
#ifndef QB_RELAY_GPU_PLANNER_H
#define QB_RELAY_GPU_PLANNER_H

#include "relay/gpu/plan.h"

/* Plans the resident kernel if a form of it fits, no shot could outlast the device's watchdog,
 * and the wish does not ask for the tiled kernel. Otherwise it plans the tiled one. */
qb_status qb_plan_init(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                       const qb_shape *wish);

/* Estimates the time of one iteration on a unit (a multiprocessor) that runs all its groups,
 * counted in edge updates. */
size_t qb_iteration_work(const qb_problem *problem, const qb_shape *shape);

#endif
