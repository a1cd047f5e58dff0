/* Adds a pass to each listed shot's tally and, while screening, decides whether the shot is over.
 * It runs before the pass's record replaces the half's latest. An item is an entry of the list.
 * device/operation.h explains operations and their buffers.
 *
 *   input     the pass's records, in the order of the list
 *   output    the shots' states
 *   counters  the list of shots */
#ifndef QB_CORRELATED_VOTE_OPERATION_H
#define QB_CORRELATED_VOTE_OPERATION_H

#include "correlated/state.h"

typedef struct qb_vote_numbers {
    qb_state_layout state;
    u32 side, list_start;
    u32 prediction_end; /* Where the words end in which two records must agree. */
    u32 is_screening, least_votes, iterations_per_vote, most_votes;
} qb_vote_numbers;

/* Stops at the largest count, since the options limit only each pass's iterations. */
INLINE void qb_add_to_count(GLOBAL u32 *count, u32 more) {
    const u64 sum = (u64)*count + more;
    *count = (u32)sum | (0 - (u32)(sum >> 32));
}

INLINE void qb_vote_item(const qb_vote_numbers *numbers, qb_buffers buffers, u64 item) {
    const u32 side = numbers->side;
    GLOBAL const u32 *record =
        (GLOBAL const u32 *)buffers.input + item * numbers->state.record_words[side];
    GLOBAL u32 *tally = (GLOBAL u32 *)buffers.output +
                        (u64)buffers.counters[numbers->list_start + item] * numbers->state.words;
    GLOBAL const u32 *before = tally + numbers->state.latest_at[side];
    const bool solved = record[QB_RECORD_CONVERGED];
    qb_add_to_count(tally + QB_TALLY_ITERATIONS, record[QB_RECORD_ITERATIONS]);
    qb_add_to_count(tally + QB_TALLY_LEGS, record[QB_RECORD_LEGS]);
    tally[QB_TALLY_SOLUTIONS + side] += solved;
    if (!numbers->is_screening || side >= numbers->state.deciding_halves)
        return;

    /* The first pass has one leg only, so it may fail without raising doubt. */
    bool doubt = !solved && tally[QB_TALLY_DECIDING_PASSES];
    if (solved && before[QB_RECORD_CONVERGED])
        for (u32 k = QB_RECORD_OBSERVABLES; k < numbers->prediction_end; k++)
            doubt |= record[k] != before[k];
    qb_add_to_count(tally + QB_TALLY_DECIDING_ITERATIONS, record[QB_RECORD_ITERATIONS]);
    const u32 mean = tally[QB_TALLY_DECIDING_ITERATIONS] / ++tally[QB_TALLY_DECIDING_PASSES];
    const u32 votes = qb_votes(tally, numbers->state.deciding_halves);
    tally[QB_TALLY_IN_DOUBT] = doubt;
    tally[QB_TALLY_IS_OVER] = doubt || votes >= numbers->most_votes ||
                              votes >= numbers->least_votes + mean / numbers->iterations_per_vote;
}

#endif
