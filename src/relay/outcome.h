/* A shot's answer in normal form, and the rules by which its legs arrive at it. */
#ifndef QB_RELAY_OUTCOME_H
#define QB_RELAY_OUTCOME_H

#include "base/bits.h"
#include "relay/problem.h"

#include <string.h>

/* In place of a gap, while all solutions agree. */
#define QB_NO_RIVAL UINT32_MAX

typedef struct qb_outcome {
    uint32_t iterations, legs, solutions;
    uint32_t iterations_to_solve; /* Up to the first solution. */
    uint32_t logical_class, gap;  /* The gap is in the weights' units, and saturates. */
    uint64_t weight;
    bool by_osd;
    uint8_t *observables; /* Packed: those that the chosen variables flip. */
    uint8_t *variables;   /* Packed. May be NULL unless the user wants errors. */
    double *posteriors;   /* Per variable, in steps. May be NULL unless the batch needs them. */
} qb_outcome;

/* What a leg's last iteration flipped. */
typedef struct qb_decision {
    uint64_t weight;
    uint32_t logical_class;
} qb_decision;

static inline void qb_outcome_start(qb_outcome *outcome) {
    outcome->iterations = outcome->legs = outcome->solutions = outcome->gap = 0;
}

/* After another solution. The answer may be about to change to it. */
static inline uint32_t qb_gap_after(const qb_outcome *outcome, qb_decision solution) {
    if (!outcome->solutions ||
        (solution.logical_class == outcome->logical_class && outcome->gap == QB_NO_RIVAL))
        return QB_NO_RIVAL;
    uint64_t gap = outcome->gap;
    if (solution.weight < outcome->weight)
        gap = outcome->weight - solution.weight +
              (solution.logical_class == outcome->logical_class ? gap : 0);
    else if (solution.logical_class != outcome->logical_class &&
             solution.weight - outcome->weight < gap)
        gap = solution.weight - outcome->weight;
    return gap < QB_NO_RIVAL ? (uint32_t)gap : QB_NO_RIVAL - 1;
}

/* Counts a leg, and returns whether its decision becomes the answer. That is the earliest of the
 * lightest solutions or, with none, the first leg's guess. */
static inline bool qb_outcome_end_leg(qb_outcome *outcome, uint32_t iterations, bool solved,
                                      qb_decision decision) {
    const bool is_best = outcome->legs == 0 ||
                         (solved && (!outcome->solutions || decision.weight < outcome->weight));
    if (solved)
        outcome->gap = qb_gap_after(outcome, decision);
    outcome->iterations += iterations;
    if (!outcome->solutions)
        outcome->iterations_to_solve = outcome->iterations;
    outcome->legs++;
    outcome->solutions += solved;
    if (is_best) {
        outcome->weight = decision.weight;
        outcome->logical_class = decision.logical_class;
    }
    return is_best;
}

static inline bool qb_outcome_is_final(const qb_outcome *outcome, const qb_settings *settings) {
    const uint32_t quota =
        outcome->legs == 1 ? settings->first_leg_quota : settings->later_leg_quota;
    return outcome->legs > settings->later_legs || outcome->solutions >= quota ||
           (outcome->gap == QB_NO_RIVAL && outcome->solutions >= settings->agreeing_quota &&
            outcome->solutions - settings->agreeing_quota >=
                outcome->iterations_to_solve / settings->iterations_per_solution);
}

static inline void qb_outcome_clear_choice(const qb_outcome *outcome, const qb_model *model) {
    memset(outcome->observables, 0, qb_bytes_for(model->num_observables));
    if (outcome->variables)
        memset(outcome->variables, 0, qb_bytes_for(model->num_variables));
}

static inline void qb_outcome_choose(const qb_outcome *outcome, const qb_model *model,
                                     size_t variable) {
    qb_flip_listed(model->observables, variable, outcome->observables);
    if (outcome->variables)
        qb_flip_bit(outcome->variables, variable);
}

#endif
