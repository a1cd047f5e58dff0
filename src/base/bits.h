/* Helpers for small integer arithmetic, and for bits that are packed into bytes lowest bit
 * first. */
#ifndef QB_BASE_BITS_H
#define QB_BASE_BITS_H

#include "base/random.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t qb_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t qb_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Orders two uint32_t for qsort. */
static inline int qb_compare_u32(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static inline size_t qb_divide_up(size_t n, size_t unit) {
    return (n + unit - 1) / unit;
}

static inline size_t qb_round_up(size_t n, size_t unit) {
    return qb_divide_up(n, unit) * unit;
}

static inline size_t qb_bytes_for(size_t bits) {
    return qb_divide_up(bits, 8);
}

static inline bool qb_bit(const uint8_t *bits, size_t index) {
    return bits[index / 8] >> (index % 8) & 1;
}

static inline void qb_flip_bit(uint8_t *bits, size_t index) {
    bits[index / 8] ^= (uint8_t)(1U << (index % 8));
}

#endif
