/* Finds a model's fastest kernel shape on a device, by timing. */
#ifndef QB_RELAY_GPU_TUNE_H
#define QB_RELAY_GPU_TUNE_H

#include "qbaton.h"

#include <stdbool.h>

typedef struct qb_tuning_step {
    const char *backend, *device, *shape;
    const char *failure; /* Why the device cannot run the shape, or NULL. */
    double shots_per_second;
    bool is_result; /* The last step, which repeats the shape that was kept. */
} qb_tuning_step;

typedef void qb_tuning_report(const qb_tuning_step *step);

/* Leaves the result in the cache, where later decoders of the model's graph and precision find it.
 * The first step is the built-in shape. */
qb_status qb_tune(const qb_model *model, const qb_options *options, qb_tuning_report *report);

#endif
