/* Chooses the resident kernel's shape from an estimate of the registers that it needs. More
 * threads, more kept quads and unpacked addresses each measured slower than what is chosen here.
 * layout.h explains rows, quads, rounds and slots. */
#ifndef QB_RELAY_GPU_RESIDENT_SHAPE_H
#define QB_RELAY_GPU_RESIDENT_SHAPE_H

#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/shape.h"
#include "relay/problem.h"

/* The facts about a problem on which the choice of a shape depends. The counts are one block's. */
typedef struct qb_workload {
    size_t variables, edges, rows, longest_row, local_bytes;
    size_t held_edges; /* For each thread. */
    size_t siblings;   /* The most of any row. */
    qb_precision precision;
    /* This is also set if posteriors are averaged, since gammas and averages each take another
     * register for every variable. */
    bool has_memory;
    bool has_shot_priors; /* The lanes then cannot share their priors. */
} qb_workload;

/* The wish's `blocks` and `slices` must not be open. */
qb_shape qb_resident_shape(const qb_workload *workload, const qb_gpu_limits *limits,
                           const qb_shape *wish);

/* Estimates the registers that a thread lacks, as a share of those that it has. */
double qb_register_shortage(const qb_workload *workload, const qb_gpu_limits *limits,
                            const qb_shape *shape);

/* The workload and its shape are those without held edges. */
bool qb_gains_from_held_edges(qb_workload workload, const qb_gpu_limits *limits,
                              const qb_shape *shape);

#endif
