/* The resident kernel's built-in shape. More threads, more kept quads and unpacked addresses each
 * measured slower than what is chosen here; docs/design.md has the figures. */
#ifndef QB_RELAY_GPU_RESIDENT_SHAPE_H
#define QB_RELAY_GPU_RESIDENT_SHAPE_H

#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/shape.h"
#include "relay/problem.h"

/* What the choice depends on. */
typedef struct qb_workload {
    size_t variables, edges, checks, longest_row, message_bytes;
    qb_precision precision;
    bool has_memory; /* Or averages: either takes a second register per variable. */
} qb_workload;

qb_shape qb_resident_shape(const qb_workload *workload, const qb_gpu_limits *limits,
                           const qb_shape *wish);

#endif
