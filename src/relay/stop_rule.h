/* The rules by which a shot's legs arrive at its answer, and by which the shot ends. The reference,
 * the CPU kernels and the GPU kernels all run this file, which is portable. */
#ifndef QB_RELAY_STOP_RULE_H
#define QB_RELAY_STOP_RULE_H

#include "stage/record.h"

/* A GPU kernel defines this as 0 if no `agreeing_quota` is set, which compiles that rule out. */
#ifndef QB_ADAPTIVE
#define QB_ADAPTIVE 1
#endif

typedef struct qb_stop_rule {
    u32 first_leg_iterations, later_leg_iterations, later_legs;
    /* A shot ends when it has this many solutions after its first leg, or after a later one. */
    u32 first_leg_quota, later_leg_quota;
    /* A shot also ends when all its solutions agree, if it has this many, and one more for each
     * `iterations_per_solution` that it took to find the first. */
    u32 agreeing_quota, iterations_per_solution;
} qb_stop_rule;

/* What a shot's legs have found so far. The answer is the earliest of the lightest solutions or,
 * while there is none, the first leg's last guess. */
typedef struct qb_history {
    u64 best_weight;
    u32 best_class, gap; /* The gap is in units of weight, and saturates below QB_NO_RIVAL. */
    u32 shot, legs, solutions, iterations, iterations_to_solve;
} qb_history;

/* What a leg's end means for its shot, as far as that is known before its decision is weighed. */
typedef struct qb_verdict {
    bool solved;
    bool candidate;       /* The leg's decision may become the answer. */
    bool first_candidate; /* No earlier leg has found a solution. */
    bool last;            /* The shot ends with this leg. */
} qb_verdict;

INLINE qb_history qb_history_at_start(u32 shot) {
    const qb_history history = {0, 0, 0, shot, 0, 0, 0, 0};
    return history;
}

INLINE u32 qb_leg_iterations(qb_stop_rule rule, u32 leg) {
    return leg ? rule.later_leg_iterations : rule.first_leg_iterations;
}

/* Ending a leg takes this function and then qb_becomes_answer. They are apart so that a GPU can
 * start to load the next leg's memory strengths in between. */
INLINE qb_verdict qb_count_leg(qb_history *history, qb_stop_rule rule, bool solved, u32 iterations,
                               u32 decided_class) {
    const u32 leg = history->legs++, earlier = history->solutions, solutions = earlier + solved;
    history->solutions = solutions;
    history->iterations += iterations;
    if (QB_ADAPTIVE && !earlier)
        history->iterations_to_solve = history->iterations;
    const bool all_agree =
        !earlier || (history->gap == QB_NO_RIVAL && decided_class == history->best_class);
    const bool settled = QB_ADAPTIVE && solved && solutions >= rule.agreeing_quota && all_agree &&
                         (u64)(solutions - rule.agreeing_quota + 1) * rule.iterations_per_solution >
                             history->iterations_to_solve;
    const bool last = leg == rule.later_legs || settled ||
                      solutions >= (leg ? rule.later_leg_quota : rule.first_leg_quota);
    const qb_verdict verdict = {solved, solved || leg == 0, !earlier, last};
    return verdict;
}

/* The gap after one more solution, which may be about to become the answer. */
INLINE u32 qb_gap_after(const qb_history *history, u64 weight, u32 decided_class) {
    const bool agrees = decided_class == history->best_class;
    u64 gap = history->gap;
    if (agrees && gap == QB_NO_RIVAL)
        return QB_NO_RIVAL;
    if (weight < history->best_weight)
        gap = history->best_weight - weight + (agrees ? gap : 0);
    else if (!agrees && weight - history->best_weight < gap)
        gap = weight - history->best_weight;
    return gap < QB_NO_RIVAL ? (u32)gap : QB_NO_RIVAL - 1;
}

/* Weighs a leg's decision. If this returns true, the caller keeps the decision's flips. */
INLINE bool qb_becomes_answer(qb_history *history, qb_verdict verdict, u64 weight,
                              u32 decided_class) {
    const bool best =
        verdict.candidate && (verdict.first_candidate || weight < history->best_weight);
    if (verdict.solved)
        history->gap =
            verdict.first_candidate ? QB_NO_RIVAL : qb_gap_after(history, weight, decided_class);
    if (best) {
        history->best_weight = weight;
        history->best_class = decided_class;
    }
    return best;
}

/* Writes the words of a record that come before its observables. The stores are volatile because
 * the host may be watching a GPU write them, which with plain stores would be a data race. */
INLINE void qb_record_history(GLOBAL volatile u32 *record, const qb_history *history) {
    record[QB_RECORD_ITERATIONS] = history->iterations;
    record[QB_RECORD_LEGS] = history->legs;
    record[QB_RECORD_CONVERGED] = history->solutions != 0;
    record[QB_RECORD_SOLUTIONS] = history->solutions;
    qb_record_set_weight(record, history->best_weight);
    record[QB_RECORD_GAP] = history->gap;
}

#endif
