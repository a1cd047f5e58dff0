/* A quantized LLR is a log-likelihood ratio in 32 bits, from which a variable's weight and its
 * prior in fixed point follow exactly as they do from the LLR itself. It counts whole units of
 * 2^-21 in its high 31 bits, and its lowest bit is set if anything was left over. This file is
 * portable. */
#ifndef QB_MODEL_QUANTIZED_H
#define QB_MODEL_QUANTIZED_H

#include "base/portable.h"

enum { QB_QUANTIZED_BITS = 22 /* The value 2^22 is an LLR of 1. */ };

/* The LLR, rounded to a whole number of 2^-`bits`. `bits` is at most 20, and may be negative. */
INLINE u32 qb_round_quantized(u32 llr, int bits) {
    return ((llr >> (QB_QUANTIZED_BITS - 1 - bits)) + 1) >> 1;
}

INLINE u32 qb_weight_of(u32 llr) {
    return qb_round_quantized(llr, 20);
}

#endif
