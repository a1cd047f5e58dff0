/* Lowers a half's priors where the other half's answer has an error that they pair with. A shot has
 * `width` items, which share each error's pairs, so that a GPU's threads read them side by side.
 * device/operation.h explains operations and their buffers.
 *
 *   tables        those of links.h
 *   input         the shots' states
 *   output        the rows of unpaired priors, in the order of the list
 *   counters      the list of shots
 *   second_input  the shots' own priors for the whole model, if they have any */
#ifndef QB_CORRELATED_PAIRED_PRIORS_OPERATION_H
#define QB_CORRELATED_PAIRED_PRIORS_OPERATION_H

#include "correlated/links.h"

typedef struct qb_paired_priors_numbers {
    qb_conditions conditions;
    u32 other_side, list_start, row_words, prior_words, width;
    u32 state_words, others_at; /* A state has the other half's packed variables at `others_at`. */
} qb_paired_priors_numbers;

INLINE void qb_paired_priors_item(const qb_paired_priors_numbers *numbers, qb_buffers buffers,
                                  u64 item) {
    GLOBAL const qb_split_tables *split = QB_SPLIT(buffers);
    const qb_half_tables other = split->halves[numbers->other_side];
    GLOBAL const qb_link *links = (GLOBAL const qb_link *)QB_TABLE(split, other.links_at);
    const u32 index = (u32)item / numbers->width, seat = (u32)item - index * numbers->width;
    const u64 shot = buffers.counters[numbers->list_start + index];
    GLOBAL const u32 *priors = qb_whole_priors(buffers, numbers->prior_words, shot);
    GLOBAL const u32 *found =
        (GLOBAL const u32 *)buffers.input + shot * numbers->state_words + numbers->others_at;
    GLOBAL u32 *llrs =
        (GLOBAL u32 *)buffers.output + (u64)index * numbers->row_words + QB_PRIORS_LLRS;
    QB_FOR_EACH_SET_BIT(part, found, other.num_variables) {
        GLOBAL const u32 *starts = QB_TABLE(split, other.link_starts_at) + part;
        const u32 marginal = numbers->prior_words
                                 ? qb_part_llr(split, numbers->other_side, part, priors, 0)
                                 : QB_TABLE(split, other.marginals_at)[part];
        for (u32 k = starts[0] + seat, end = starts[1]; k < end; k += numbers->width) {
            const qb_link link = links[k];
            const u32 pair = qb_whole_llr(priors, link.whole);
            if (!qb_is_impossible(pair))
                global_min(llrs + link.partner,
                           qb_jittered(numbers->conditions, link.partner,
                                       pair - marginal + numbers->conditions.paired_penalty));
        }
    }
}

#endif
