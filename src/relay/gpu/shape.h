/* A kernel's shape is the choices that set its speed and never change its answers.
 *
 * A group is the threads that share local memory (a block, in CUDA), and a unit is a
 * multiprocessor, which runs several groups at once. resident/layout.h and tiled/layout.h explain
 * each kernel's rows, quads, rounds, tiles and pieces. */
#ifndef QB_RELAY_GPU_SHAPE_H
#define QB_RELAY_GPU_SHAPE_H

#include "device/driver.h"

/* A wish is a shape in which some choices have this value, which leaves them to the planner. */
#define QB_OPEN SIZE_MAX

typedef struct qb_shape {
    size_t tiled; /* 1 for the tiled kernel, and 0 for the resident one. */
    size_t threads, groups_per_unit;
    size_t launch_iterations; /* The iterations that a group may run before it ends a launch. */

    /* These four are for the resident kernel. The first is how many quads of a check's row stay in
     * registers between the row's two sweeps. */
    size_t kept_quads;
    size_t lookahead;   /* The rounds by which the variables' loads run ahead of their stores. */
    size_t unpack_once; /* 1 gives each edge's address a register, and 0 packs two in one. */
    size_t hash_bits;   /* The width of the hash that tells when a shot may be solved. */

    /* These two are for the tiled kernel. The first is the most local memory that a group takes. */
    size_t tile_kib;
    size_t piece_quads; /* The most quads in a piece, which is one thread's share of a check. */
} qb_shape;

enum { QB_MOST_KEPT_QUADS = 16, QB_MOST_PIECE_QUADS = 32 };

qb_shape qb_open_shape(void);

/* Sets the choices that a text such as "threads=512,kept_quads=9" names, and leaves the others as
 * they are. */
qb_status qb_shape_parse(qb_span text, const qb_gpu_limits *limits, qb_shape *shape);

/* Appends the choices that are not open, in the form that qb_shape_parse reads. */
qb_status qb_shape_spell(const qb_shape *shape, qb_text *text);

static inline size_t qb_wish_or(size_t wish, size_t otherwise) {
    return wish == QB_OPEN ? otherwise : wish;
}

#endif
