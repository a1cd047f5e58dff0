/* Arranges messages in local memory so that threads seldom conflict over its banks.
 *
 * A word holds one edge's message, and a row is the consecutive words that one thread reads for a
 * check. A quad is four words, which a thread loads or stores together. */
#ifndef QB_RELAY_GPU_BANKS_H
#define QB_RELAY_GPU_BANKS_H

#include "base/memory.h"
#include "model/lists.h"

/* Says where the variables' threads find their messages. An edge's seat is a number that tells
 * which thread handles the edge, and at which step. The 32 seats from each multiple of 32 belong to
 * neighbouring threads at the same step, which touch local memory together. An edge whose seat is
 * QB_NONE stays out of local memory, and must be in no row's list. */
typedef struct qb_seating {
    size_t edges, seats, word_bytes;
    qb_lists rows;             /* The edges of each row, which may trade words with each other. */
    const uint32_t *edge_rows; /* Each edge's row. The next two give each edge's seat and word. */
    uint32_t *edge_seats, *edge_words;
    /* If a variable's sum does not depend on the order of its terms, as in fixed, its edges may
     * trade seats too. This then gives each variable's first edge, followed by the number of edges.
     * Otherwise it is NULL. */
    const uint32_t *variable_starts;
    size_t variables;
} qb_seating;

/* Reorders the messages within each row, which changes no result of min-sum, so that those that are
 * touched together lie in different banks. It rewrites edge_words, and also edge_seats if seats may
 * be traded. The search is slow, so its result is cached on disk. */
qb_status qb_spread_over_banks(const qb_seating *seating, qb_arena *arena);

/* Returns the words to set aside for a row of `length` messages. That is whole quads, rounded up to
 * an odd number of 16-byte vectors so that neighbouring rows start in different banks. */
size_t qb_row_stride(size_t length, size_t word_bytes);

#endif
