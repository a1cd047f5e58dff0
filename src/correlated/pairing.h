/* Joins an answer of each half into a pattern of the whole model. This file is portable. */
#ifndef QB_CORRELATED_PAIRING_H
#define QB_CORRELATED_PAIRING_H

#include "correlated/links.h"

typedef struct qb_pattern {
    GLOBAL u32 *variables; /* The whole's variables are XORed into these bits, if it is not null. */
    u64 weight;
    bool is_possible; /* False if a part was left that cannot happen alone, and so is missing. */
} qb_pattern;

INLINE void qb_add_to_pattern(qb_pattern *pattern, GLOBAL const u32 *priors, u32 whole) {
    pattern->is_possible &= !qb_is_impossible(qb_whole_llr(priors, whole));
    if (whole == QB_NO_WHOLE)
        return;
    pattern->weight += qb_own_weight(priors, whole);
    if (pattern->variables)
        qb_flip_word_bit(pattern->variables, whole);
}

enum { QB_LINKS_AT_ONCE = 16 };

/* A bit for each of some links, from `first` on, whose partner is unpaired. The loop has no branch,
 * so that a GPU's thread has all its loads under way at once. */
INLINE u32 qb_open_links(GLOBAL const qb_link *links, u32 first, u32 end,
                         GLOBAL const u32 *unpaired) {
    u32 open = 0;
    for (u32 k = 0; k < QB_LINKS_AT_ONCE; k++) {
        const bool exists = first + k < end;
        open |= (u32)(exists & qb_word_bit(unpaired, links[exists ? first + k : first].partner))
                << k;
    }
    return open;
}

/* Returns the whole variable for a part in half 0: the pair that saves the most weight, among those
 * whose partner is still `unpaired`, or else its pure error. The first of equals wins. */
INLINE u32 qb_pair_up(GLOBAL const qb_split_tables *split, GLOBAL const u32 *priors, u32 part,
                      GLOBAL u32 *unpaired) {
    GLOBAL const u32 *starts = QB_TABLE(split, split->halves[0].link_starts_at) + part;
    GLOBAL const qb_link *links =
        (GLOBAL const qb_link *)QB_TABLE(split, split->halves[0].links_at);
    GLOBAL const u32 *pure_partners = QB_TABLE(split, split->halves[1].pure_at);
    qb_link best = {QB_TABLE(split, split->halves[0].pure_at)[part], QB_NO_WHOLE};
    const u32 alone = qb_weight_of(qb_whole_llr(priors, best.whole));
    u32 most_saved = 0;
    for (u32 first = starts[0], end = starts[1]; first < end; first += QB_LINKS_AT_ONCE)
        for (u32 open = qb_open_links(links, first, end, unpaired); open; open &= open - 1) {
            const qb_link link = links[first + qb_lowest_bit(open)];
            const u32 apart =
                alone + qb_weight_of(qb_whole_llr(priors, pure_partners[link.partner]));
            const u32 together = qb_own_weight(priors, link.whole);
            if (apart > together + most_saved && !qb_is_ruled_out(together)) {
                most_saved = apart - together;
                best = link;
            }
        }
    if (best.partner != QB_NO_WHOLE)
        qb_flip_word_bit(unpaired, best.partner);
    return best.whole;
}

/* `first` and `second` are the halves' packed variables, and the paired ones are cleared from
 * `second`. The variables of half 0 choose their partners in order. An exact matching measured no
 * fewer failures. */
INLINE qb_pattern qb_join_halves(GLOBAL const qb_split_tables *split, GLOBAL const u32 *priors,
                                 GLOBAL const u32 *first, GLOBAL u32 *second,
                                 GLOBAL u32 *variables) {
    qb_pattern pattern = {variables, 0, true};
    QB_FOR_EACH_SET_BIT(part, first, split->halves[0].num_variables)
        qb_add_to_pattern(&pattern, priors, qb_pair_up(split, priors, part, second));
    QB_FOR_EACH_SET_BIT(part, second, split->halves[1].num_variables)
        qb_add_to_pattern(&pattern, priors, QB_TABLE(split, split->halves[1].pure_at)[part]);
    return pattern;
}

#endif
