/* Makes a shot's record from those of its chains. An item is a shot. race_board.h explains the
 * terms, and device/operation.h explains operations and their buffers.
 *
 *   input   the chains' records
 *   output  the shots' records */
#ifndef QB_RELAY_JUDGE_RACE_OPERATION_H
#define QB_RELAY_JUDGE_RACE_OPERATION_H

#include "device/kernels/buffers.h"
#include "relay/stop_rule.h"

typedef struct qb_judge_race_numbers {
    qb_stop_rule rule;
    u32 chain_words, shot_words; /* A shot's record is a prefix of a chain's. */
    u32 prediction_words;        /* These start at QB_RECORD_OBSERVABLES. */
} qb_judge_race_numbers;

/* The body sees each chain's record as `chain`. */
#define QB_FOR_EACH_CHAIN(numbers, first)                                                          \
    for (GLOBAL const u32 *chain = (first);                                                        \
         chain < (first) + (u64)(numbers)->rule.chains * (numbers)->chain_words;                   \
         chain += (numbers)->chain_words)

/* The depth at which the race is over. If too few chains finish, that is the deepest chain's. */
INLINE u32 qb_race_depth(const qb_judge_race_numbers *numbers, GLOBAL const u32 *first) {
    for (u32 depth = 0, finished = 0;;) {
        u32 next = ~0U, at_next = 0, deepest = 0;
        QB_FOR_EACH_CHAIN(numbers, first) {
            const u32 own = chain[QB_RECORD_ITERATIONS];
            deepest = own > deepest ? own : deepest;
            if (chain[QB_RECORD_SOLUTIONS] < numbers->rule.later_leg_quota || own <= depth ||
                own > next)
                continue;
            at_next = own < next ? 1 : at_next + 1;
            next = own;
        }
        if (!at_next)
            return deepest;
        depth = next;
        finished += at_next;
        if (finished >= numbers->rule.finishers)
            return depth;
    }
}

INLINE bool qb_is_better_chain(GLOBAL const u32 *chain, GLOBAL const u32 *best) {
    const u64 weight = qb_record_weight(chain), best_weight = qb_record_weight(best);
    return weight < best_weight ||
           (weight == best_weight && chain[QB_RECORD_ITERATIONS] < best[QB_RECORD_ITERATIONS]);
}

/* How much heavier than the best is this chain's lightest solution with another prediction. */
INLINE u64 qb_chain_gap(const qb_judge_race_numbers *numbers, GLOBAL const u32 *chain,
                        GLOBAL const u32 *best) {
    u32 difference = 0;
    for (u32 k = 0; k < numbers->prediction_words; k++)
        difference |= chain[QB_RECORD_OBSERVABLES + k] ^ best[QB_RECORD_OBSERVABLES + k];
    if (!difference && chain[QB_RECORD_GAP] == QB_NO_RIVAL)
        return QB_NO_RIVAL;
    const u64 gap =
        qb_record_weight(chain) - qb_record_weight(best) + (difference ? 0 : chain[QB_RECORD_GAP]);
    return gap < QB_NO_RIVAL ? gap : QB_NO_RIVAL - 1;
}

INLINE void qb_judge_race_item(const qb_judge_race_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const u32 *first =
        (GLOBAL const u32 *)buffers.input + shot * numbers->rule.chains * numbers->chain_words;
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->shot_words;
    const u32 depth = qb_race_depth(numbers, first);
    GLOBAL const u32 *best = first; /* Without a solution, this has the first leg's guess. */
    u32 legs = 1, solutions = 0;
    QB_FOR_EACH_CHAIN(numbers, first) {
        if (chain[QB_RECORD_ITERATIONS] > depth)
            continue;
        if (chain[QB_RECORD_SOLUTIONS] && (!solutions || qb_is_better_chain(chain, best)))
            best = chain;
        legs += chain[QB_RECORD_LEGS] - 1;
        solutions += chain[QB_RECORD_SOLUTIONS];
    }
    u64 gap = solutions ? QB_NO_RIVAL : 0;
    QB_FOR_EACH_CHAIN(numbers, first) {
        if (chain[QB_RECORD_ITERATIONS] > depth || !chain[QB_RECORD_SOLUTIONS])
            continue;
        const u64 own = qb_chain_gap(numbers, chain, best);
        gap = own < gap ? own : gap;
    }
    for (u32 k = QB_RECORD_ANSWER; k < numbers->shot_words; k++)
        record[k] = best[k];
    record[QB_RECORD_ITERATIONS] = depth;
    record[QB_RECORD_LEGS] = legs;
    record[QB_RECORD_SOLUTIONS] = solutions;
    record[QB_RECORD_GAP] = (u32)gap;
}

#endif
