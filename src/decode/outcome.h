/* A shot's answer in normal form, and the rules by which its legs arrive at it. */
#ifndef QB_DECODE_OUTCOME_H
#define QB_DECODE_OUTCOME_H

#include "base/bits.h"
#include "decode/problem.h"

#include <string.h>

typedef struct qb_outcome {
    uint32_t iterations, legs, solutions;
    uint64_t weight;
    uint8_t *observables; /* Packed: those that the chosen variables flip. */
    uint8_t *variables;   /* Packed. May be NULL unless the user wants errors. */
    double *posteriors;   /* Per variable, in steps. May be NULL unless the user wants them. */
} qb_outcome;

/* Counts a leg, and returns whether its decision becomes the answer. That is the earliest of the
 * lightest solutions or, with none, the first leg's guess. */
static inline bool qb_outcome_end_leg(qb_outcome *outcome, uint32_t iterations, bool solved,
                                      uint64_t weight) {
    const bool is_best =
        outcome->legs == 0 || (solved && (!outcome->solutions || weight < outcome->weight));
    outcome->iterations += iterations;
    outcome->legs++;
    outcome->solutions += solved;
    if (is_best)
        outcome->weight = weight;
    return is_best;
}

static inline bool qb_outcome_is_final(const qb_outcome *outcome, const qb_settings *settings) {
    return outcome->legs > settings->later_legs ||
           outcome->solutions >=
               (outcome->legs == 1 ? settings->first_leg_quota : settings->later_leg_quota);
}

static inline void qb_outcome_clear_choice(const qb_outcome *outcome, const qb_model *model) {
    memset(outcome->observables, 0, qb_bytes_for(model->num_observables));
    if (outcome->variables)
        memset(outcome->variables, 0, qb_bytes_for(model->num_variables));
}

static inline void qb_outcome_choose(const qb_outcome *outcome, const qb_model *model,
                                     size_t variable) {
    qb_model_flip_observables(model, variable, outcome->observables);
    if (outcome->variables)
        qb_flip_bit(outcome->variables, variable);
}

#endif
