/* Packed bits, lowest first, and small integer arithmetic. */
#ifndef QB_BASE_BITS_H
#define QB_BASE_BITS_H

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

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t qb_mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Random bits that depend on the key and the counter alone. */
static inline uint64_t qb_random_at(uint64_t key, uint64_t counter) {
    return qb_mix(key + (counter + 1) * 0x9e3779b97f4a7c15U);
}

#endif
