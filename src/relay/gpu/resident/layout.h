/* Where the resident kernel keeps each check, variable and message.
 *
 * Each edge's message is one word of local memory. A check's messages are consecutive and form its
 * row, which is read in quads of four words. A variable's messages are thus scattered.
 *
 * The rows are sorted by falling degree. So are the variables, and a variable's place in that order
 * is its position. A group's threads work through either list in rounds: in round r, thread t has
 * row or position r * threads + t.
 *
 * The edges of a thread's variables are numbered through all rounds, and those numbers are its
 * slots. Every thread has the same slots: round r has as many as the highest degree in that round,
 * and a variable of lower degree leaves the last of them empty. */
#ifndef QB_RELAY_GPU_RESIDENT_LAYOUT_H
#define QB_RELAY_GPU_RESIDENT_LAYOUT_H

#include "relay/gpu/resident/shape.h"

/* A band is consecutive rows that the same unrolled code updates. It holds the rows of whole warps,
 * so that no warp diverges. Its rows start `stride` words apart, and their degrees range from
 * `shortest` to `longest`. */
typedef struct qb_band {
    size_t first_row, rows, first_word, stride, shortest, longest;
} qb_band;

typedef struct qb_resident_layout {
    qb_shape shape;
    size_t word_bytes, message_words, local_bytes;

    size_t row_rounds, num_bands;
    qb_band *bands;
    uint32_t *checks_by_row, *rows_by_check;

    size_t rounds, slots, min_degree, max_degree;
    uint32_t *variables_by_position; /* The last round is filled up with QB_NONE. */
    uint32_t *round_starts;          /* Each round's first slot, and then the number of slots. */
    /* For each slot, how many threads have an edge in it. They are always the first threads. */
    uint32_t *slot_threads;

    uint32_t *edge_seats; /* Each edge's seat for banks.h, which is slot * threads + thread. */
    uint32_t *edge_words; /* The index of each edge's message in local memory. */
} qb_resident_layout;

/* Fails with QB_ERROR_UNSUPPORTED if a shot does not fit on chip. */
qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena);

#endif
