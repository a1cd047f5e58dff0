/* Racing chains: a shot's later legs are dealt out to chains, which all go on from its first leg.
 * The solutions that lie fewest iterations deep count, however the chains were scheduled.
 * docs/algorithm.md defines the answer.
 *
 * To an engine each chain is a shot of its own, which repeats the first leg. That costs idle
 * multiprocessors nothing, and needs no messages to pass between them. */
#ifndef QB_RELAY_RACE_H
#define QB_RELAY_RACE_H

#include "relay/engine.h"

/* Each chain has at least one leg. */
static inline size_t qb_chains_of(const qb_problem *problem) {
    return qb_min(problem->settings.chains, problem->settings.stop.later_legs);
}

/* Decodes a batch as an engine does, for a problem of two chains or more. */
qb_status qb_race(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch);

#endif
