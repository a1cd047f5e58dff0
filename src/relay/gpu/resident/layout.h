/* Where the resident kernel keeps each check, variable and message.
 *
 * Checks become rows and variables take positions, both by falling degree. Thread t owns row or
 * position round * threads + t in every round. Messages lie in local memory row by row, so a check
 * reads a run of words and a variable reads scattered ones. A thread's edges are its slots: round r
 * has as many as its variable of highest degree. */
#ifndef QB_RELAY_GPU_RESIDENT_LAYOUT_H
#define QB_RELAY_GPU_RESIDENT_LAYOUT_H

#include "relay/gpu/resident/shape.h"

/* Consecutive rows with one stride, which start and end with a warp. */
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
    uint32_t *variables_by_position; /* QB_NONE past the last, to the end of its round. */
    uint32_t *round_starts;          /* Per round and one more: its first slot. */
    uint32_t *slot_threads; /* Per slot: the threads, from the first, that have an edge there. */

    uint32_t *edge_seats; /* Per edge: slot * threads + thread. */
    uint32_t *edge_words; /* Per edge: its message's place. */
} qb_resident_layout;

/* Fails with QB_ERROR_UNSUPPORTED if a shot does not fit on chip. */
qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena);

#endif
