/* A batch may give each shot its own priors, as a row of 32-bit words. This file is portable. */
#ifndef QB_STAGE_PRIORS_H
#define QB_STAGE_PRIORS_H

#include "model/quantized.h"

enum {
    /* An int, for the fixed precision: an LLR of 1 is 2 to this power of message steps. */
    QB_PRIORS_STEP_BITS,
    QB_PRIORS_LLRS /* A quantized LLR for each variable starts here. */
};

/* Both are in words. In floating point, each variable's prior as a float or a double starts at
 * `floats_at`. A composite may keep words of its own after those. */
typedef struct qb_prior_layout {
    u32 words, floats_at;
} qb_prior_layout;

enum { QB_LARGEST_FIXED_PRIOR = 127 };

/* A prior of 0 steps would count as a flip even in a shot with no detection events. */
INLINE u32 qb_fixed_prior(u32 llr, int step_bits) {
    const u32 steps = qb_round_quantized(llr, step_bits);
    return steps < 1 ? 1 : steps > QB_LARGEST_FIXED_PRIOR ? QB_LARGEST_FIXED_PRIOR : steps;
}

/* An LLR of 1 is usually 4 steps. With 8, messages saturate sooner, and failures measured 1% to 3%
 * more frequent. */
enum { QB_USUAL_STEP_BITS = 2, QB_MOST_STEP_BITS = 10 };

/* Min-sum does not depend on the unit of its messages, so the step can suit the priors. If all
 * errors are very rare or all are very likely, another power of two leaves the priors both
 * resolution and room to grow: the smallest at most 32 steps, and the largest at least 8. The
 * extreme priors decide, because many errors of p = 1/2, or of p near 0, pull a median away from
 * the errors that matter, which gives wrong answers on small models. */
INLINE int qb_step_bits_for(u32 smallest_llr, u32 largest_llr) {
    int bits = QB_USUAL_STEP_BITS;
    while (smallest_llr > (u64)32 << (QB_QUANTIZED_BITS - bits))
        bits--;
    while (largest_llr < (u64)8 << (QB_QUANTIZED_BITS - bits) && bits < QB_MOST_STEP_BITS)
        bits++;
    return bits;
}

INLINE int qb_choose_step_bits(GLOBAL const u32 *llrs, u64 count) {
    u32 smallest = count ? llrs[0] : 0, largest = smallest;
    for (u64 v = 1; v < count; v++) {
        /* Once some priors are small enough and some large enough, the rest change nothing. */
        if (smallest <= 32U << (QB_QUANTIZED_BITS - QB_USUAL_STEP_BITS) &&
            largest >= 8U << (QB_QUANTIZED_BITS - QB_USUAL_STEP_BITS))
            break;
        smallest = llrs[v] < smallest ? llrs[v] : smallest;
        largest = llrs[v] > largest ? llrs[v] : largest;
    }
    return qb_step_bits_for(smallest, largest);
}

INLINE u32 qb_own_weight(GLOBAL const u32 *row, u64 variable) {
    return qb_weight_of(row[QB_PRIORS_LLRS + variable]);
}

/* A shot that gives a variable probability 0 rules it out, yet the variable stays in the graph,
 * with the weight of a probability of 1e-300. A decision that flips it is no solution. */
INLINE bool qb_is_ruled_out(u32 own_weight) {
    return own_weight >= qb_weight_of(690U << QB_QUANTIZED_BITS);
}

INLINE u32 qb_own_fixed_prior(GLOBAL const u32 *row, u64 variable) {
    return qb_fixed_prior(row[QB_PRIORS_LLRS + variable], (int)row[QB_PRIORS_STEP_BITS]);
}

#endif
