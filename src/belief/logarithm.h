/* Converts between odds and log-likelihood ratios, to within a few units in the last place. No two
 * platforms have the same exp and log, so these use only operations that all round alike. This file
 * is portable to devices that have doubles. */
#ifndef QB_BELIEF_LOGARITHM_H
#define QB_BELIEF_LOGARITHM_H

#include "base/double_view.h"

/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define QB_LN2_HIGH 0x1.62e42feep-1
#define QB_LN2_LOW 0x1.a39ef35793c76p-33

/* Unrolling makes the series' coefficients constants. */
#ifdef QB_HOST
#define QB_UNROLL_SERIES _Pragma("GCC unroll 13")
#else
#define QB_UNROLL_SERIES UNROLL
#endif

/* exp(-llr), for an `llr` that is not negative. One above 500 counts as 500. */
INLINE double qb_odds_of_llr(double llr) {
    const double limited = llr < 500 ? llr : 500;
    const u32 halvings = (u32)(limited * 0x1.71547652b82fep+0 + 0.5);
    const double rest = (halvings * QB_LN2_HIGH - limited) + halvings * QB_LN2_LOW;
    double series = 1;
    QB_UNROLL_SERIES
    for (int term = 13; term > 0; term--)
        series = 1 + series * (rest * (1.0 / term));
    qb_double_view power;
    power.bits = (u64)(1023 - halvings) << 52;
    return series * power.value;
}

/* -ln(odds), for odds that are positive and normal. */
INLINE double qb_llr_of_odds(double odds) {
    /* The odds are split into a power of two and a factor from sqrt(1/2) to sqrt(2). */
    const u64 root_of_half = 0x3fe6a09e667f3bcdUL, bias = (u64)1023 << 52;
    qb_double_view factor;
    factor.value = odds;
    const u64 exponent = (factor.bits + bias - root_of_half) >> 52;
    factor.bits = factor.bits + bias - (exponent << 52);
    const double halvings = 1023 - (int)exponent, ratio = (1 - factor.value) / (1 + factor.value);
    double series = 0;
    QB_UNROLL_SERIES
    for (int term = 21; term > 0; term -= 2)
        series = 2.0 / term + series * (ratio * ratio);
    return halvings * QB_LN2_HIGH + (ratio * series + halvings * QB_LN2_LOW);
}

#endif
