/* Where the tiled kernel keeps each variable and message.
 *
 * The variables are cut into tiles, each small enough for its messages to fit in local memory, at
 * one word for each edge. Within a tile the variables are sorted by falling degree, and a
 * variable's place in the resulting order of all tiles is its position.
 *
 * A check's edges within one tile are cut into pieces of at most `longest_piece` edges. A piece's
 * messages are consecutive words of local memory, its row, which one thread writes and reads in
 * quads of four words. A tile's pieces are sorted by falling number of quads. */
#ifndef QB_RELAY_GPU_TILED_LAYOUT_H
#define QB_RELAY_GPU_TILED_LAYOUT_H

#include "device/driver.h"
#include "model/model.h"
#include "relay/gpu/kernels/interface.h"

typedef struct qb_tiled_layout {
    /* The caller sets these: a word's size, the most edges in a piece, and the most words in a
     * tile. */
    size_t word_bytes, longest_piece, word_limit;

    size_t num_tiles, tile_words;
    qb_tile *tiles;

    size_t positions;    /* The count includes padding, as each tile starts at a multiple of 32. */
    uint32_t *variables; /* Each position's variable, or QB_NONE if it is padding. */

    /* The planner numbers the pieces check by check. The kernel has them tile by tile, and a
     * piece's place in that order is its index. */
    size_t num_pieces;
    uint32_t *check_starts; /* Each check's first piece, and then the number of pieces. */
    qb_lists piece_edges;
    uint32_t *piece_indices, *piece_words; /* Each piece's index, and the first word of its row. */

    uint32_t *edge_variables;
    uint32_t *edge_words;
    /* For each tile, the first word past its rows. From there on, each edge of a wide variable has
     * a word for a partial sum. */
    uint32_t *spare_words;
} qb_tiled_layout;

/* Returns a variable's degree, or QB_WIDE if it is wide: if it has too many edges for the kernel's
 * unrolled code. */
static inline size_t qb_listed_degree(const qb_model *model, size_t variable) {
    const size_t degree = qb_list_length(model->checks, variable);
    return degree < QB_WIDE ? degree : QB_WIDE;
}

/* The words that a tile needs to hold this variable alone. */
size_t qb_words_for_variable(size_t degree, size_t word_bytes);

/* The caller must make `word_limit` at least qb_words_for_variable of the highest degree. */
qb_status qb_tiled_layout_init(qb_tiled_layout *layout, const qb_model *model, qb_arena *arena);

#endif
