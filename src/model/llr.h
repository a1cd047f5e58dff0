/* From the probabilities of errors to a variable's log-likelihood ratio (LLR). Models and shots
 * with their own priors both use these rules. This file is portable to devices that have doubles.
 */
#ifndef QB_MODEL_LLR_H
#define QB_MODEL_LLR_H

#include "model/quantized.h"

/* Smaller probabilities count as this one, which keeps the odds finite and an LLR below 691. */
#define QB_SMALLEST_PROBABILITY 1e-300

/* A symptom appears if an odd number of its errors happen. */
INLINE double qb_merged_probability(double p, double q) {
    return p * (1 - q) + q * (1 - p);
}

/* The number whose logarithm is a variable's LLR. Rounding can take a merged probability slightly
 * past 1/2, which counts as 1/2. */
INLINE double qb_odds_against(double probability) {
    const double p = probability > 0.5                       ? 0.5
                     : probability < QB_SMALLEST_PROBABILITY ? QB_SMALLEST_PROBABILITY
                                                             : probability;
    return (1 - p) / p;
}

INLINE u32 qb_quantize(double llr) {
    const double scaled = llr * (1 << (QB_QUANTIZED_BITS - 1));
    const u32 whole = (u32)scaled;
    return 2 * whole + (whole != scaled);
}

/* A prior of exactly 0 would count as a flip even in a shot with no detection events. */
INLINE double qb_float_prior(double llr) {
    return llr > 1.0 / 65536 ? llr : 1.0 / 65536;
}

#endif
