/* Writes a half's priors as they are if the other half has no errors. An item is one variable of
 * one row. device/operation.h explains operations and their buffers.
 *
 *   tables        those of links.h
 *   output        the rows of priors, in the order of the list
 *   counters      the list of shots
 *   second_input  the shots' own priors for the whole model, if they have any */
#ifndef QB_CORRELATED_UNPAIRED_PRIORS_OPERATION_H
#define QB_CORRELATED_UNPAIRED_PRIORS_OPERATION_H

#include "correlated/links.h"

typedef struct qb_unpaired_priors_numbers {
    qb_conditions conditions;
    u32 side, list_start, row_words, prior_words;
} qb_unpaired_priors_numbers;

INLINE void qb_unpaired_priors_item(const qb_unpaired_priors_numbers *numbers, qb_buffers buffers,
                                    u64 item) {
    GLOBAL const qb_split_tables *split = QB_SPLIT(buffers);
    const u32 count = split->halves[numbers->side].num_variables;
    const u32 index = (u32)item / count, variable = (u32)item - index * count;
    GLOBAL const u32 *priors = qb_whole_priors(buffers, numbers->prior_words,
                                               buffers.counters[numbers->list_start + index]);
    GLOBAL u32 *row = (GLOBAL u32 *)buffers.output + (u64)index * numbers->row_words;
    if (variable == 0)
        row[QB_PRIORS_STEP_BITS] = priors[QB_PRIORS_STEP_BITS];
    row[QB_PRIORS_LLRS + variable] = qb_jittered(
        numbers->conditions, variable,
        qb_part_llr(split, numbers->side, variable, priors, numbers->conditions.unpaired_penalty));
}

#endif
