/* In a race, an engine decodes `chains` consecutive shots for each real one, and race.c then picks
 * among their records. A chain *finishes* when it has its share of solutions, and its *depth* is
 * its count of iterations. The race is over at the depth by which `finishers` chains have finished.
 *
 * A chain that goes deeper cannot change the answer, so an engine may stop it. The board tells
 * when: it has `finishers` words for each real shot, which start at 0 and hold the complements of
 * the smallest depths posted so far, in order. How soon a chain learns of them changes only the
 * time taken. This file is portable. */
#ifndef QB_RELAY_RACE_BOARD_H
#define QB_RELAY_RACE_BOARD_H

#include "relay/stop_rule.h"

INLINE u32 qb_board_words(qb_stop_rule rule, u32 num_shots) {
    return qb_is_race(rule) ? num_shots / rule.chains * rule.finishers : 0;
}

/* One thread calls this when a shot ends. It is a step of an insertion sort without a lock, so that
 * chains may post at the same time: each word keeps the larger entry by an atomic maximum, and
 * hands the smaller on. Depths are complemented so that the smallest is the largest entry. */
INLINE void qb_post_if_finished(GLOBAL u32 *board, qb_stop_rule rule, const qb_history *history) {
    if (!qb_is_race(rule) || history->solutions < rule.later_leg_quota)
        return;
    GLOBAL u32 *words = board + (u64)qb_input_row(rule, history->shot) * rule.finishers;
    u32 entry = ~history->iterations;
    for (u32 k = 0; k < rule.finishers && entry; k++) {
        const u32 former = global_max(words + k, entry);
        entry = former < entry ? former : entry;
    }
}

/* A chain is *outrun* once its depth is greater than this. */
INLINE u32 qb_deepest_useful(GLOBAL const u32 *board, qb_stop_rule rule, u32 shot) {
    if (!qb_is_race(rule))
        return ~0U;
    return ~global_peek(board + ((u64)qb_input_row(rule, shot) + 1) * rule.finishers - 1);
}

/* The rule by which to end a leg. An outrun chain gets a deadline of 1 iteration, which it has
 * already passed, so that the stop rule ends it. */
INLINE qb_stop_rule qb_rule_if_outrun(qb_stop_rule rule, bool is_outrun) {
    rule.deadline = is_outrun ? 1 : rule.deadline;
    return rule;
}

#endif
