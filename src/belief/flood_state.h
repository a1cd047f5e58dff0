/* What the operations of parallel product-sum BP share. This file is portable to devices that have
 * doubles. device/operation.h explains operations. Their buffers are:
 *
 *   tables        those of band_tables.h
 *   input         the detection events or, where the variables' priors are needed, the shots' own
 *   output        the records
 *   counters      a row of status for each shot, which starts at 0
 *   extra         a row of doubles for each shot: each slot's odds, two more for each slot as
 *                 scratch, and each variable's total
 *   second_input  a list of the shots that may still be running
 *
 * The checks of iteration t also test the decisions of iteration t - 1. A shot goes on only if one
 * of them then stamps it with t, so a shot's last stamp is its number of iterations, or one more
 * than the limit if it never converged. */
#ifndef QB_BELIEF_FLOOD_STATE_H
#define QB_BELIEF_FLOOD_STATE_H

#include "belief/band_tables.h"
#include "belief/product_sum.h"
#include "device/kernels/buffers.h"
#include "stage/prior_rows.h"

/* Even and odd iterations stamp different words, so that no launch reads a word that it writes. */
enum { QB_FLOOD_STAMPS, QB_FLOOD_IS_OVER = QB_FLOOD_STAMPS + 2, QB_FLOOD_STATUS_WORDS };

typedef struct qb_flood_numbers {
    qb_prior_layout priors; /* It has no words if shots have the model's priors. */
    qb_record_layout record;
    u32 iteration; /* From 1. Iteration 0 only sets the totals to the priors. */
    u32 most_iterations, early_exit, posteriors_only_if_unsolved;
} qb_flood_numbers;

typedef struct qb_flood_shot {
    GLOBAL const qb_band_tables *tables;
    GLOBAL u32 *status;
    GLOBAL double *odds, *scratch, *totals;
    u64 index;
} qb_flood_shot;

INLINE u64 qb_flood_doubles(GLOBAL const qb_band_tables *tables) {
    return 3 * (u64)tables->num_slots + tables->num_variables;
}

INLINE qb_flood_shot qb_flood_shot_at(qb_buffers buffers, u64 index) {
    GLOBAL const qb_band_tables *tables = (GLOBAL const qb_band_tables *)buffers.tables;
    GLOBAL double *row = (GLOBAL double *)buffers.extra + index * qb_flood_doubles(tables);
    const qb_flood_shot shot = {tables,
                                buffers.counters + index * QB_FLOOD_STATUS_WORDS,
                                row,
                                row + tables->num_slots,
                                row + 3 * (u64)tables->num_slots,
                                index};
    return shot;
}

INLINE qb_flood_shot qb_listed_flood_shot(qb_buffers buffers, u64 entry) {
    return qb_flood_shot_at(buffers, ((GLOBAL const u32 *)buffers.second_input)[entry]);
}

INLINE bool qb_is_stamped(qb_flood_shot shot, u32 iteration) {
    return shot.status[QB_FLOOD_STAMPS + iteration % 2] == iteration;
}

#endif
