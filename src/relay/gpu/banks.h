/* Places in local memory that keep its banks from conflicting. */
#ifndef QB_RELAY_GPU_BANKS_H
#define QB_RELAY_GPU_BANKS_H

#include "base/memory.h"
#include "model/lists.h"

/* Where the variables' threads find their messages. Threads with neighbouring seats, from a
 * multiple of 32, touch local memory together. */
typedef struct qb_seating {
    size_t edges, seats, word_bytes;
    qb_lists rows;             /* The edges that may trade places. */
    const uint32_t *edge_rows; /* Per edge, like the next two. */
    uint32_t *edge_seats, *edge_words;
    /* Where a variable's sum is exact, its edges may trade seats too. These are the variables'
     * first edges and one more, or NULL. */
    const uint32_t *variable_starts;
    size_t variables;
} qb_seating;

/* Reorders the messages within each row, which min-sum does not notice, so that those that are
 * touched together lie in different banks of local memory. */
qb_status qb_spread_over_banks(const qb_seating *seating, qb_arena *arena);

/* The words for a row: whole quads, and an odd number of vectors, which puts neighbouring rows in
 * different banks. */
size_t qb_row_stride(size_t length, size_t word_bytes);

#endif
