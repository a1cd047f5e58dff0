/* A kernel's shape is the choices that set its speed and never change its answers.
 *
 * A group is the threads that decode a shot together. It is usually one block, which is the threads
 * that share local memory, but on some devices it may be several (a cluster, in CUDA). A unit is a
 * multiprocessor, which runs several blocks at once. resident/layout.h and tiled/layout.h explain
 * each kernel's rows, quads, rounds, slices, tiles and pieces. */
#ifndef QB_RELAY_GPU_SHAPE_H
#define QB_RELAY_GPU_SHAPE_H

#include "device/driver.h"

/* A wish is a shape in which some choices have this value, which leaves them to the planner. */
#define QB_OPEN SIZE_MAX

typedef struct qb_shape {
    size_t tiled;                    /* 1 for the tiled kernel, and 0 for the resident one. */
    size_t threads, groups_per_unit; /* If a group has several blocks, these count blocks' threads,
                                        and blocks. */
    size_t local_kib;                /* Holds a block to less local memory than the device has. */
    size_t launch_iterations; /* The iterations that a group may run before it ends a launch. */

    /* These are for the resident kernel. */
    size_t blocks;
    size_t slices;     /* 0 keeps the rows whole. As a wish, more is where the planner starts. */
    size_t held_edges; /* The messages that a thread holds in registers. As a wish, the most. */
    size_t kept_quads; /* The quads of a whole row that stay in registers between its two sweeps. */
    size_t lookahead;  /* The rounds by which the variables' loads run ahead of their stores. */
    size_t unpack_once; /* 1 gives each edge's address a register, and 0 packs two in one. */
    size_t hash_bits;   /* The width of the hash that tells when a shot may be solved. */

    size_t tile_kib;    /* The most local memory that a group of the tiled kernel takes. */
    size_t piece_quads; /* The most quads in a piece, which is one thread's share of a check. */
} qb_shape;

enum {
    QB_MOST_KEPT_QUADS = 16,
    QB_MOST_PIECE_QUADS = 32,
    QB_MOST_BLOCKS = 16,
    QB_MOST_SLICES = 16,
    QB_MOST_HELD_EDGES = 64
};

qb_shape qb_open_shape(void);

/* Sets the choices that a text such as "threads=512,kept_quads=9" names, and leaves the others as
 * they are. */
qb_status qb_shape_parse(qb_span text, const qb_gpu_limits *limits, qb_shape *shape);

/* Appends the choices that are not open, in the form that qb_shape_parse reads. */
qb_status qb_shape_spell(const qb_shape *shape, qb_text *text);

static inline size_t qb_wish_or(size_t wish, size_t otherwise) {
    return wish == QB_OPEN ? otherwise : wish;
}

/* The tiled kernel leaves `blocks` open. */
static inline size_t qb_blocks_of(const qb_shape *shape) {
    return qb_wish_or(shape->blocks, 1);
}

static inline size_t qb_group_threads(const qb_shape *shape) {
    return qb_blocks_of(shape) * shape->threads;
}

/* A block's threads take its items in rounds. Returns round * (the group's threads) + thread for
 * one of those items, where the threads are numbered through all blocks. */
static inline size_t qb_place_in_group(const qb_shape *shape, size_t block, size_t item) {
    return item / shape->threads * qb_group_threads(shape) + block * shape->threads +
           item % shape->threads;
}

#endif
