/* The rules by which a shot's legs arrive at its answer, and by which the shot ends. The reference,
 * the CPU kernels and the GPU kernels all run this file, which is portable. */
#ifndef QB_RELAY_STOP_RULE_H
#define QB_RELAY_STOP_RULE_H

#include "stage/record.h"

/* A GPU kernel defines this as 0 if no `agreeing_quota` is set, which compiles that rule out. */
#ifndef QB_ADAPTIVE
#define QB_ADAPTIVE 1
#endif

/* A GPU kernel defines this as 0 if shots have neither a deadline nor chains. */
#ifndef QB_TIMED
#define QB_TIMED 1
#endif

typedef struct qb_stop_rule {
    u32 first_leg_iterations, later_leg_iterations, later_legs;
    /* A shot ends when it has this many solutions after its first leg, or after a later one. */
    u32 first_leg_quota, later_leg_quota;
    /* A shot also ends when all its solutions agree, if it has this many, and one more for each
     * `iterations_per_solution` that it took to find the first. */
    u32 agreeing_quota, iterations_per_solution;
    u32 deadline; /* A shot ends after this many iterations in all, unless this is 0. */
    /* Both are 0 except in a race. There, what these rules call a shot is one of a real shot's
     * chains, and later_leg_quota is a chain's share of the solutions. race_board.h says more. */
    u32 chains, finishers;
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

INLINE bool qb_is_race(qb_stop_rule rule) {
    return QB_TIMED && rule.chains;
}

/* The row of the batch's events and priors that a shot has. A real shot's chains share one. */
INLINE u32 qb_input_row(qb_stop_rule rule, u32 shot) {
    return qb_is_race(rule) ? shot / rule.chains : shot;
}

/* The number of a shot's next leg, which picks its gammas. Later legs are dealt to chains in turn.
 */
INLINE u32 qb_next_leg(qb_stop_rule rule, const qb_history *history) {
    return qb_is_race(rule) && history->legs
               ? 1 + history->shot % rule.chains + (history->legs - 1) * rule.chains
               : history->legs;
}

/* The most iterations of that leg. */
INLINE u32 qb_leg_iterations(qb_stop_rule rule, const qb_history *history) {
    const u32 most = history->legs ? rule.later_leg_iterations : rule.first_leg_iterations;
    const u32 left = rule.deadline - history->iterations;
    return QB_TIMED && rule.deadline && left < most ? left : most;
}

/* The most iterations in which a first leg's solution ends its shot at once. */
INLINE u32 qb_iterations_to_end_early(qb_stop_rule rule) {
    const u32 most = rule.first_leg_iterations, settling = rule.iterations_per_solution - 1;
    if (rule.first_leg_quota == 1)
        return most;
    return rule.agreeing_quota > 1 ? 0 : settling < most ? settling : most;
}

/* Ending a leg takes this function and then qb_becomes_answer. They are apart so that a GPU can
 * start to load the next leg's memory strengths in between. */
INLINE qb_verdict qb_count_leg(qb_history *history, qb_stop_rule rule, bool solved, u32 iterations,
                               u32 decided_class) {
    const u32 leg = history->legs++, earlier = history->solutions, solutions = earlier + solved;
    /* Every chain runs the first leg, but only chain 0 keeps its solution. */
    const bool is_kept =
        solved && !(qb_is_race(rule) && leg == 0 && history->shot % rule.chains != 0);
    history->solutions = earlier + is_kept;
    history->iterations += iterations;
    if (QB_ADAPTIVE && !earlier)
        history->iterations_to_solve = history->iterations;
    const bool all_agree =
        !earlier || (history->gap == QB_NO_RIVAL && decided_class == history->best_class);
    const bool settled = QB_ADAPTIVE && solved && solutions >= rule.agreeing_quota && all_agree &&
                         (u64)(solutions - rule.agreeing_quota + 1) * rule.iterations_per_solution >
                             history->iterations_to_solve;
    const bool has_enough =
        qb_is_race(rule) && leg
            ? solutions >= rule.later_leg_quota
            : settled || solutions >= (leg ? rule.later_leg_quota : rule.first_leg_quota);
    const bool last = has_enough || qb_next_leg(rule, history) > rule.later_legs ||
                      (qb_is_race(rule) && history->solutions >= rule.later_leg_quota) ||
                      (QB_TIMED && rule.deadline && history->iterations >= rule.deadline);
    const qb_verdict verdict = {is_kept, solved || leg == 0, !earlier, last};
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
