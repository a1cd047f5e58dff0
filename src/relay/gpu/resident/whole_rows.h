/* Rows that stay in local memory, each as consecutive words. layout.h explains rows and blocks.
 *
 * A check has a row in each block that has any of its edges, and more than one if they are too many
 * for the shape's `piece_quads`. The rows of one check are siblings. In each iteration a row posts
 * its smallest message, with the product of all its signs, and its siblings take that in as one
 * more message of their own. No other number passes between blocks but the convergence test's. */
#ifndef QB_RELAY_GPU_RESIDENT_WHOLE_ROWS_H
#define QB_RELAY_GPU_RESIDENT_WHOLE_ROWS_H

#include "relay/gpu/plan.h"
#include "relay/gpu/resident/rows.h"
#include "relay/gpu/resident/seats.h"

/* A band is consecutive rows that the same unrolled code updates. It holds the rows of
 * whole warps, so that no warp diverges. Its rows start `stride` words apart, and their degrees
 * range from `shortest` to `longest`. All blocks have the same bands, so that they run the same
 * code. */
typedef struct qb_band {
    size_t first_row, rows, first_word, stride, shortest, longest;
    bool has_siblings;
} qb_band;

typedef struct qb_whole_rows {
    size_t num_pieces;      /* Here each piece has a row to itself. */
    uint32_t *check_starts; /* Each check's first piece, and then the number of pieces. */
    uint32_t *piece_checks, *piece_blocks;
    uint32_t *piece_rows; /* These count within the piece's block. */

    size_t block_rows, longest_row, most_siblings; /* The most in any block, or for any check. */
    size_t num_bands;
    qb_band *bands;
} qb_whole_rows;

/* These are the steps, in order. The first needs the variables dealt to blocks. The second may be
 * taken again after the third, which has the threads hold what edges the shape allows. */
qb_status qb_cut_into_rows(qb_whole_rows *whole, qb_rows *rows, const qb_model *model,
                           const qb_seats *seats, const qb_shape *wish, qb_arena *arena);
qb_status qb_lay_out_bands(qb_whole_rows *whole, qb_rows *rows, size_t blocks, size_t word_bytes,
                           size_t warp_threads, qb_arena *arena);
qb_status qb_give_rows_to_threads(const qb_whole_rows *whole, qb_rows *rows, qb_seats *seats,
                                  const qb_model *model, const qb_shape *shape, qb_arena *arena);

/* Adds what kernels/resident/whole_rows.cl needs to the plan. */
qb_status qb_plan_whole_rows(qb_plan *plan, const qb_whole_rows *whole, const qb_rows *rows,
                             const qb_seats *seats);

#endif
