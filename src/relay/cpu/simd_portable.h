/* The vector operations that simd.h lists, for any processor, in the compiler's generic vectors. */

INLINE vec choose(bits mask, vec a, vec b) {
    return (vec)((mask & (bits)a) | (~mask & (bits)b));
}

INLINE vec choose_equal(vec x, vec y, vec a, vec b) {
    return choose(x == y, a, b);
}

#if FIXED
typedef VECTOR_OF(uint8_t) comparable;
#else
typedef vec comparable;
#endif

INLINE vec smaller(vec a, vec b) {
    return choose((comparable)a < (comparable)b, a, b);
}

INLINE vec larger(vec a, vec b) {
    return choose((comparable)a < (comparable)b, b, a);
}

INLINE uint64_t not_positive(vec a) {
    typedef VECTOR_OF(uint64_t) words;
    const words mask = (words)(a <= 0);
    uint64_t lanes = 0;
    if (mask[0] | mask[1])
        FOR_EACH_LANE {
            lanes |= (uint64_t)(a[lane] <= 0) << lane;
        }
    return lanes;
}

INLINE bits mask_of(uint64_t lanes) {
    bits mask;
    FOR_EACH_LANE {
        mask[lane] = (number_bits) - (number_bits)(lanes >> lane & 1);
    }
    return mask;
}

#if FIXED
/* The next functions compute in unsigned lanes, which wrap around where signed ones would
 * overflow. */
INLINE vec times_sign(vec a, vec b) {
    return choose(b < 0, (vec) - (comparable)a, a);
}

INLINE vec magnitude(vec a) {
    return times_sign(a, a);
}

INLINE vec add_saturating(vec a, vec b) {
    const vec wrapped = (vec)((comparable)a + (comparable)b);
    return choose(((a ^ wrapped) & (b ^ wrapped)) < 0, (a < 0) ^ INT8_MAX, wrapped);
}

INLINE vec subtract_saturating(vec a, vec b) {
    const vec wrapped = (vec)((comparable)a - (comparable)b);
    return choose(((a ^ wrapped) & (a ^ b)) < 0, (a < 0) ^ INT8_MAX, wrapped);
}

typedef int16_t widened __attribute__((vector_size(2 * VECTOR_BYTES)));

typedef union both_halves {
    sums split;
    widened whole;
} both_halves;

#define WIDEN(a) __builtin_convertvector(a, widened)

INLINE sums add_widely(vec a, vec b) {
    return (both_halves){.whole = WIDEN(a) + WIDEN(b)}.split;
}

INLINE half clamp_half(half a, half low, half high) {
    return (half)choose((bits)(a < low), (vec)low, choose((bits)(a > high), (vec)high, (vec)a));
}

INLINE vec narrow(sums a) {
    for (int h = 0; h < HALVES; h++)
        a.halves[h] = clamp_half(a.halves[h], (half){0} + INT8_MIN, (half){0} + INT8_MAX);
    return __builtin_convertvector((both_halves){a}.whole, vec);
}

INLINE half multiply_rounding(half a, half b) {
    for (int k = 0; k < LANES / HALVES; k++)
        a[k] = (int16_t)((a[k] * b[k] + (1 << 14)) >> 15);
    return a;
}

INLINE half look_up(const int16_t *table, half indices) {
    half found;
    for (int k = 0; k < LANES / HALVES; k++)
        found[k] = (int16_t)(table[indices[k] >> 1 & 7] & ~(indices[k] >> 15));
    return found;
}
#endif
