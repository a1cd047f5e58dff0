/* Arithmetic for the sizes of unrolled loops. A result stops at UINT64_MAX instead of wrapping, so
 * a size that overflows is still past every limit. */
#ifndef QB_MODEL_SATURATING_H
#define QB_MODEL_SATURATING_H

#include <stdint.h>

static inline uint64_t qb_saturating_add(uint64_t a, uint64_t b) {
    return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

static inline uint64_t qb_saturating_multiply(uint64_t a, uint64_t b) {
    return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

#endif
