/* Finds a model's fastest kernel shape on a device, by timing. */
#ifndef QB_RELAY_GPU_TUNE_H
#define QB_RELAY_GPU_TUNE_H

#include "device/device.h"
#include "relay/problem.h"

typedef struct qb_tuning_step {
    const char *device, *shape;
    const char *failure; /* Why the device cannot run the shape, or NULL. */
    double shots_per_second;
    bool is_result; /* Set for the last step, which repeats the shape that was kept. */
} qb_tuning_step;

typedef void qb_tuning_report(const char *backend, const qb_tuning_step *step);

/* Leaves the result in the cache, where later decoders of the model's graph and precision find it.
 * The first step is the planner's own shape. `backend` is only passed on to `report`. */
qb_status qb_tune_kernel(const qb_problem *problem, qb_device *device, const char *backend,
                         qb_tuning_report *report);

/* The problem as it is timed. Its shots are cut short, since a few long ones would set the time
 * whatever the shape. */
qb_problem qb_problem_for_tuning(const qb_problem *problem);

#endif
