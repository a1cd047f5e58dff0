/* Makes the errors of each listed shot's answer less likely, each by a random amount, so that a
 * pass looks for other solutions. An item is one word of one answer's packed variables.
 * device/operation.h explains operations and their buffers.
 *
 *   input     the shots' states
 *   output    the rows of priors, in the order of the list
 *   counters  the list of shots */
#ifndef QB_CORRELATED_REPEL_OPERATION_H
#define QB_CORRELATED_REPEL_OPERATION_H

#include "correlated/state.h"

typedef struct qb_repel_numbers {
    u64 key;
    u32 repulsion; /* The most by which an LLR is raised. */
    u32 list_start, row_words, state_words;
    u32 answer_at, variables_at, variable_words;
} qb_repel_numbers;

INLINE void qb_repel_item(const qb_repel_numbers *numbers, qb_buffers buffers, u64 item) {
    const u32 index = (u32)item / numbers->variable_words,
              word = (u32)item - index * numbers->variable_words;
    const u64 shot = buffers.counters[numbers->list_start + index];
    GLOBAL const u32 *answer =
        (GLOBAL const u32 *)buffers.input + shot * numbers->state_words + numbers->answer_at;
    GLOBAL u32 *llrs =
        (GLOBAL u32 *)buffers.output + (u64)index * numbers->row_words + QB_PRIORS_LLRS;
    if (!answer[QB_RECORD_CONVERGED])
        return;
    for (u32 bits = answer[numbers->variables_at + word]; bits; bits &= bits - 1) {
        const u32 variable = 32 * word + qb_lowest_bit(bits);
        const u64 draw = qb_random_at(numbers->key, variable) >> 32;
        const u32 raised = llrs[variable] + (u32)(draw * numbers->repulsion >> 32);
        if (!qb_is_impossible(raised))
            llrs[variable] = raised;
    }
}

#endif
