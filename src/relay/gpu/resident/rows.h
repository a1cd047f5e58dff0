/* What both ways of laying out the checks' rows arrive at. layout.h explains rows and rounds. */
#ifndef QB_RELAY_GPU_RESIDENT_ROWS_H
#define QB_RELAY_GPU_RESIDENT_ROWS_H

#include "model/model.h"

typedef struct qb_rows {
    size_t rounds, message_words; /* The words are those of the block that needs most. */
    /* For each check, the row that takes in its detection event. */
    uint32_t *check_rows;

    /* A piece is the edges of one check that are in a row at the same time. Min-sum does not depend
     * on their order, so they may trade words. */
    qb_lists piece_edges;
    uint32_t *edge_pieces;
    uint32_t *edge_words; /* The index of each edge's message in its block's local memory. */
} qb_rows;

/* The kernel holds a message's address in 16 bits, of which the highest value means none. */
enum { QB_MOST_MESSAGE_WORDS = 0xffff };

#define QB_REQUIRE_FIT(amount, limit, what)                                                        \
    QB_REQUIRE((amount) <= (limit), QB_ERROR_UNSUPPORTED,                                          \
               "the resident kernel needs %zu %s, but the limit is %zu", (size_t)(amount), what,   \
               (size_t)(limit))

#endif
