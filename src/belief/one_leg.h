/* The record of a shot that had one leg. This file is portable. */
#ifndef QB_BELIEF_ONE_LEG_H
#define QB_BELIEF_ONE_LEG_H

#include "relay/stop_rule.h"

INLINE void qb_record_one_leg(GLOBAL u32 *record, bool solved, u32 iterations, u64 weight) {
    qb_history history = qb_history_at_start(0);
    history.best_weight = weight;
    history.gap = solved ? QB_NO_RIVAL : 0;
    history.legs = 1;
    history.solutions = solved;
    history.iterations = iterations;
    qb_record_history(record, &history);
}

#endif
