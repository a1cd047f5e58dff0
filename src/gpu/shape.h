/* The choices that set a kernel's speed and never its answers. More threads, more kept quads and
 * unpacked addresses each measured slower than what is chosen here; docs/design.md has the figures.
 */
#ifndef QB_GPU_SHAPE_H
#define QB_GPU_SHAPE_H

#include "decode/problem.h"
#include "gpu/driver.h"

typedef struct qb_shape {
    size_t threads, groups_per_unit;
    size_t kept_quads;  /* Of a check's row, the quads that stay in registers. */
    size_t lookahead;   /* Rounds by which the variables' loads run ahead. */
    size_t unpack_once; /* 1 to keep each edge's address in a register of its own. */
} qb_shape;

/* What the choice depends on. */
typedef struct qb_workload {
    size_t variables, edges, checks, longest_row, message_bytes;
    qb_precision precision;
    bool has_memory;
} qb_workload;

/* QBATON_KERNEL_SHAPE, such as "threads=512,kept_quads=9", overrides any of the choices. */
qb_status qb_choose_shape(const qb_workload *workload, const qb_gpu_limits *limits,
                          qb_shape *shape);

#endif
