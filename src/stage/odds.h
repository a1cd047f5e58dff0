/* Arithmetic on quantized LLRs (model/quantized.h). It is all on integers, so that every device
 * gives the same bits. This file is portable. */
#ifndef QB_STAGE_ODDS_H
#define QB_STAGE_ODDS_H

#include "stage/priors.h"

/* ln(1 + exp(-x)) is tabled at this many steps of 1/16, after which it counts as 0. */
enum { QB_SOFT_STEP_BITS = QB_QUANTIZED_BITS - 4, QB_SOFT_STEPS = 256 };

INLINE bool qb_is_impossible(u32 llr) {
    return qb_is_ruled_out(qb_weight_of(llr));
}

/* Stops at 0. Compilers turn the plain form into an instruction that Oclgrind lacks. */
INLINE u32 qb_lowered(u32 llr, u32 amount) {
    const u64 difference = (u64)llr - amount;
    return (u32)difference & ~(u32)(difference >> 32);
}

/* The LLR whose odds are the sum of those of two others, or 0 if that is past even odds. The table
 * is that of soft_steps.h. */
INLINE u32 qb_either_llr(GLOBAL const u32 *soft_steps, u32 a, u32 b) {
    const u32 low = a < b ? a : b, high = a < b ? b : a, step = (high - low) >> QB_SOFT_STEP_BITS;
    if (step >= QB_SOFT_STEPS || qb_is_impossible(high))
        return low;
    GLOBAL const u32 *soft = soft_steps + step;
    const u64 past_step = (high - low) % (1U << QB_SOFT_STEP_BITS);
    const u32 drop = soft[0] - (u32)((soft[0] - soft[1]) * past_step >> QB_SOFT_STEP_BITS);
    return qb_lowered(low, drop);
}

#endif
