/* Writes each shot's record from its state, which it uses up. An item is a shot.
 * device/operation.h explains operations and their buffers.
 *
 *   tables        those of links.h
 *   output        the records, which start at 0
 *   extra         the shots' states
 *   second_input  the shots' own priors for the whole model, if they have any */
#ifndef QB_CORRELATED_ANSWER_OPERATION_H
#define QB_CORRELATED_ANSWER_OPERATION_H

#include "correlated/pairing.h"
#include "correlated/state.h"

typedef struct qb_answer_numbers {
    qb_state_layout state;
    qb_record_layout record;
    u32 joins_halves; /* If 0, the record gets no weight and no variables. */
} qb_answer_numbers;

INLINE void qb_answer_item(const qb_answer_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const qb_split_tables *split = QB_SPLIT(buffers);
    const qb_state_layout layout = numbers->state;
    GLOBAL u32 *state = (GLOBAL u32 *)buffers.extra + shot * layout.words;
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->record.words;
    GLOBAL u32 *first = state + layout.answer_at[0], *second = state + layout.answer_at[1];
    for (u32 k = QB_RECORD_OBSERVABLES; k < QB_RECORD_OBSERVABLES + split->observable_words; k++)
        record[k] = first[k] ^ second[k];
    bool converged = !state[QB_TALLY_IN_DOUBT] && first[QB_RECORD_CONVERGED];
    if ((numbers->joins_halves && split->halves[1].num_variables) || layout.deciding_halves == 2)
        converged &= second[QB_RECORD_CONVERGED] != 0;
    if (numbers->joins_halves) {
        const qb_pattern pattern = qb_join_halves(
            split, qb_whole_priors(buffers, layout.prior_words, shot), first + layout.variables_at,
            second + layout.variables_at,
            numbers->record.variables_at ? record + numbers->record.variables_at : (GLOBAL u32 *)0);
        qb_record_set_weight(record, pattern.weight);
        converged &= pattern.is_possible;
    }
    const u32 votes = converged ? qb_votes(state, layout.deciding_halves) : 0;
    record[QB_RECORD_ITERATIONS] = state[QB_TALLY_ITERATIONS];
    record[QB_RECORD_LEGS] = state[QB_TALLY_LEGS];
    record[QB_RECORD_CONVERGED] = converged;
    record[QB_RECORD_SOLUTIONS] = votes;
    record[QB_RECORD_GAP] = !votes                      ? 0
                            : state[QB_TALLY_HAS_RIVAL] ? state[QB_TALLY_GAP]
                                                        : QB_NO_RIVAL;
}

#endif
