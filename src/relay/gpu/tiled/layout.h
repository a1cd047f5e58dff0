/* Where the tiled kernel keeps each variable and message.
 *
 * The variables are cut into tiles, each with as many as local memory has room for the messages of.
 * Within a tile they take positions by falling degree. A check's edges within one tile make one or
 * more pieces, and each piece is a row of local memory that one thread writes and reads. A tile's
 * pieces are in order of falling length. */
#ifndef QB_RELAY_GPU_TILED_LAYOUT_H
#define QB_RELAY_GPU_TILED_LAYOUT_H

#include "device/driver.h"
#include "model/model.h"
#include "relay/gpu/kernels/interface.h"

typedef struct qb_tiled_layout {
    /* Set by the caller. */
    size_t word_bytes, longest_piece, word_limit;

    size_t num_tiles, tile_words;
    qb_tile *tiles;

    size_t positions;    /* Each tile starts at a multiple of 32. */
    uint32_t *variables; /* Per position, or QB_NONE. */

    /* Pieces are numbered check by check, and the kernel knows them by their index. */
    size_t num_pieces;
    uint32_t *check_starts; /* Per check and one more: its first piece. */
    qb_lists piece_edges;
    uint32_t *piece_indices, *piece_words; /* The latter is its row's first word. */

    uint32_t *edge_variables;
    uint32_t *edge_words;
    uint32_t *spare_words; /* Per tile: the first word past its rows, for its wide variables. */
} qb_tiled_layout;

/* A variable's degree, or QB_WIDE. */
static inline size_t qb_listed_degree(const qb_model *model, size_t variable) {
    const size_t degree = qb_list_length(model->checks, variable);
    return degree < QB_WIDE ? degree : QB_WIDE;
}

/* The words that a tile needs to hold this variable alone. */
size_t qb_words_for_variable(size_t degree, size_t word_bytes);

/* Every variable must fit within the word limit. */
qb_status qb_tiled_layout_init(qb_tiled_layout *layout, const qb_model *model, qb_arena *arena);

#endif
