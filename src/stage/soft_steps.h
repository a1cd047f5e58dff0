/* Fills the table that qb_either_llr reads. */
#ifndef QB_STAGE_SOFT_STEPS_H
#define QB_STAGE_SOFT_STEPS_H

#include "stage/odds.h"

#include <math.h>

static inline void qb_fill_soft_steps(u32 table[QB_SOFT_STEPS + 1]) {
    for (int step = 0; step < QB_SOFT_STEPS; step++) {
        const double x = ldexp(step, QB_SOFT_STEP_BITS - QB_QUANTIZED_BITS);
        table[step] = (u32)lround(ldexp(log1p(exp(-x)), QB_QUANTIZED_BITS));
    }
    table[QB_SOFT_STEPS] = 0;
}

#endif
