/* The choices that set a kernel's speed and never its answers. */
#ifndef QB_RELAY_GPU_SHAPE_H
#define QB_RELAY_GPU_SHAPE_H

#include "device/driver.h"

/* As a wish, a shape leaves to the planner the choices that are open. */
#define QB_OPEN SIZE_MAX

typedef struct qb_shape {
    size_t tiled; /* 0 for the resident kernel. */
    size_t threads, groups_per_unit;
    size_t launch_iterations; /* A group's budget for one launch. */

    size_t kept_quads;  /* Resident: of a check's row, the quads that stay in registers. */
    size_t lookahead;   /* Resident: rounds by which the variables' loads run ahead. */
    size_t unpack_once; /* Resident: 1 to keep each edge's address in a register of its own. */
    size_t hash_bits;   /* Resident: of the hash that tells when a shot may be solved. */

    size_t tile_kib;    /* Tiled: the most local memory for a group. */
    size_t piece_quads; /* Tiled: the most quads of a check that one thread takes. */
} qb_shape;

enum { QB_MOST_KEPT_QUADS = 16, QB_MOST_PIECE_QUADS = 32 };

qb_shape qb_open_shape(void);

/* Makes the choices that a text such as "threads=512,kept_quads=9" names. */
qb_status qb_shape_parse(qb_span text, const qb_gpu_limits *limits, qb_shape *shape);

/* Appends that text for the choices that are not open. */
qb_status qb_shape_spell(const qb_shape *shape, qb_text *text);

static inline size_t qb_wish_or(size_t wish, size_t otherwise) {
    return wish == QB_OPEN ? otherwise : wish;
}

#endif
