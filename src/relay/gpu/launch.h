/* One launch of a decoding kernel. */
#ifndef QB_RELAY_GPU_LAUNCH_H
#define QB_RELAY_GPU_LAUNCH_H

#include "relay/gpu/loaded.h"

typedef enum qb_launch_kind {
    QB_LAUNCH_FIRST,
    QB_LAUNCH_RESUMED,   /* An earlier launch spent its budget before the batch was done. */
    QB_LAUNCH_ZERO_COPY, /* The kernel uses the batch's host arrays, and counts no shots. */
} qb_launch_kind;

size_t qb_groups_for(const qb_loaded_kernel *loaded, const qb_batch *batch);

/* Takes the counters and the race's board on the device, and zeroes them. */
qb_status qb_take_counters(const qb_problem *problem, const qb_batch *batch, qb_array *counters);

qb_status qb_launch_decoding(const qb_loaded_kernel *loaded, const qb_problem *problem,
                             const qb_batch *batch, qb_gpu_buffer counters, qb_launch_kind kind);

/* The failure for a kernel that returned without the results that it owed. */
qb_status qb_fail_for_no_progress(const qb_loaded_kernel *loaded);

#endif
