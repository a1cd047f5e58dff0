/* Rows that are in local memory a slice at a time. layout.h explains rows, quads and rounds.
 *
 * Each check has one row, and every slice has a share of its edges, so all threads have work in
 * every slice. A row's thread keeps a summary of its messages in registers. For each slice it
 * writes the check's answers into the row, and afterwards reads the variables' replies back.
 *
 * The rows of a round are interleaved by quads, which needs no padding to keep the rows of a warp
 * in different banks. Only the fixed precision has sliced rows. */
#ifndef QB_RELAY_GPU_RESIDENT_SLICED_ROWS_H
#define QB_RELAY_GPU_RESIDENT_SLICED_ROWS_H

#include "relay/gpu/plan.h"
#include "relay/gpu/resident/rows.h"
#include "relay/gpu/resident/seats.h"

typedef struct qb_sliced_rows {
    size_t slices;
    uint32_t
        *first_rounds; /* Each slice's first round of variables, and then the number of them. */
    uint32_t *row_checks;

    /* For each round of rows: how many it has, its first word, and the words from one of a row's
     * quads to the next. */
    uint32_t *counts, *first_words, *pitches;
    /* For each round of rows and each slice: the fewest and the most edges in a row, and the quads
     * that a row has had in the earlier slices. */
    uint32_t *shortest, *longest, *first_quads;
    size_t most_quads; /* The most quads of a row, in all slices together. */
} qb_sliced_rows;

/* Takes the fewest slices, from `least_slices` on, whose messages fit in `most_words`. That moves
 * the variables, which must have been placed but not seated. */
qb_status qb_lay_out_sliced_rows(qb_sliced_rows *sliced, qb_rows *rows, qb_seats *seats,
                                 const qb_model *model, size_t least_slices, size_t most_words,
                                 qb_arena *arena);

/* Adds what kernels/resident/sliced_rows.cl needs to the plan. */
qb_status qb_plan_sliced_rows(qb_plan *plan, const qb_sliced_rows *sliced, const qb_rows *rows,
                              const qb_problem *problem);

#endif
