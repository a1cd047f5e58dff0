/* The product-sum rule, on the odds P(1) / P(0) in place of their logarithms. It then needs only
 * the four operations that IEEE 754 rounds alike everywhere. It never subtracts, so it keeps its
 * digits where tanh would round to 1, and its limits keep every number finite, positive and normal.
 *
 * A variable's total is its prior's odds times the odds that all its checks send. What it tells one
 * check is that total over the check's own odds. This file is portable to devices that have
 * doubles. A CPU kernel first defines the macros below for vectors. */
#ifndef QB_BELIEF_PRODUCT_SUM_H
#define QB_BELIEF_PRODUCT_SUM_H

#include "base/portable.h"

#ifndef QB_REAL
#define QB_REAL double
#define QB_CONSTANT(value) (value)
#define QB_AT_LEAST(value, least) ((value) > (least) ? (value) : (least))
#define QB_AT_MOST(value, most) ((value) < (most) ? (value) : (most))
#endif

/* A check's odds lie between this and its inverse, which is a log-likelihood ratio of 173. */
#define QB_LEAST_CHANCE 0x1p-250
/* A total lies between this and its inverse, so that one more factor cannot overflow. */
#define QB_LEAST_TOTAL 0x1p-750

/* The probabilities that some variables have an even and an odd sum. */
typedef struct qb_parity {
    QB_REAL even, odd;
} qb_parity;

INLINE qb_parity qb_parity_of_none(void) {
    const qb_parity none = {QB_CONSTANT(1.0), QB_CONSTANT(0.0)};
    return none;
}

INLINE qb_parity qb_join_parities(qb_parity a, qb_parity b) {
    const qb_parity both = {a.even * b.even + a.odd * b.odd, a.even * b.odd + a.odd * b.even};
    return both;
}

/* What a variable with this total tells a check that sent it `sent`. */
INLINE qb_parity qb_parity_told(QB_REAL total, QB_REAL sent) {
    const QB_REAL share = QB_CONSTANT(1.0) / (sent + total), least = QB_CONSTANT(QB_LEAST_CHANCE);
    const qb_parity told = {QB_AT_LEAST(sent * share, least), QB_AT_LEAST(total * share, least)};
    return told;
}

/* What a check sends to a variable. `others` covers its other variables and its detection event. */
INLINE QB_REAL qb_odds_sent(qb_parity others) {
    const QB_REAL least = QB_CONSTANT(QB_LEAST_CHANCE);
    return QB_AT_LEAST(others.odd, least) / QB_AT_LEAST(others.even, least);
}

/* Takes one more check's odds into a total. */
INLINE QB_REAL qb_total_with(QB_REAL total, QB_REAL sent) {
    const QB_REAL capped = QB_AT_MOST(total * sent, QB_CONSTANT(1 / QB_LEAST_TOTAL));
    return QB_AT_LEAST(capped, QB_CONSTANT(QB_LEAST_TOTAL));
}

#endif
