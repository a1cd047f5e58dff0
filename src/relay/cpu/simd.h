/* Vectors for one precision (QB_SCALAR_BITS: 8, 32 or 64) and one instruction set. Only the
 * simd_*.h files use intrinsics.
 *
 * A lane is one element of a vector. A `vec` holds a message in each lane, and a `sums` holds a
 * posterior or a factor (a gamma or a scale) for each lane. For floats the two have the same form.
 * In fixed, messages are bytes but sums need 16 bits, so a `sums` is two vectors, its halves, whose
 * numbers are in the order that qb_sum_slot gives. */
#ifndef QB_RELAY_CPU_SIMD_H
#define QB_RELAY_CPU_SIMD_H

#include <stdint.h>

#define FIXED (QB_SCALAR_BITS == 8)

#if defined(QB_ISA_avx512)
#define VECTOR_BYTES 64
#elif defined(QB_ISA_avx2)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if FIXED
typedef int8_t number, number_bits;
typedef int16_t sum_number;
#elif QB_SCALAR_BITS == 32
typedef float number, sum_number;
typedef int32_t number_bits;
#else
typedef double number, sum_number;
typedef int64_t number_bits;
#endif

enum { LANES = 8 * VECTOR_BYTES / QB_SCALAR_BITS, HALVES = FIXED ? 2 : 1 };

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES), may_alias))
typedef VECTOR_OF(number) vec;
typedef VECTOR_OF(number_bits) bits; /* As a mask, all ones or all zeros in each lane. */
typedef VECTOR_OF(sum_number) half;

typedef struct __attribute__((may_alias)) sums {
    half halves[HALVES];
} sums;

/* This loop is unrolled so that vectors of constants are built at compile time. */
#define FOR_EACH_LANE _Pragma("GCC unroll 64") for (int lane = 0; lane < LANES; lane++)

/* Puts the value in every lane. Subtracting zero changes no number, whereas adding zero would turn
 * -0 into 0. */
INLINE vec splat(number value) {
    return value - (vec){0};
}

/* Each instruction set provides, for every precision:
 *   vec  smaller(a, b), larger(a, b)   of magnitudes; for floats, of any numbers
 *   vec  choose(mask, a, b)            a where the mask is set, else b
 *   vec  choose_equal(x, y, a, b)      a where x equals y, else b
 *   u64  not_positive(a)               a bit per lane
 *   bits mask_of(u64 lanes)
 * and for fixed:
 *   vec  magnitude(a)                  unsigned, so that of -128 is 128
 *   vec  times_sign(a, b)              -a where b is negative, else a
 *   vec  add_saturating(a, b), subtract_saturating(a, b)
 *   sums add_widely(a, b)
 *   vec  narrow(sums)                  saturating
 *   half multiply_rounding(a, b)       a * b / 2^15, to the nearest
 *   half clamp_half(a, low, high)
 *   half look_up(table, indices)       from a table of 8. An index holds the numbers of its entry's
 *                                      two bytes, low one first; -1 gives 0. */
#if defined(QB_ISA_neon)
#include "relay/cpu/simd_neon.h"
#elif defined(QB_ISA_portable)
#include "relay/cpu/simd_portable.h"
#else
#include "relay/cpu/simd_x86.h"
#endif

#if !FIXED
INLINE vec magnitude(vec a) {
    return (vec)((bits)a & ~(bits)splat((number)-0.0));
}

INLINE vec times_sign(vec a, vec b) {
    return (vec)((bits)a ^ ((bits)b & (bits)splat((number)-0.0)));
}
#endif

INLINE sums splat_sums(sum_number value) {
    sums result;
    for (int h = 0; h < HALVES; h++)
        result.halves[h] = value - (half){0};
    return result;
}

INLINE sums choose_sums(sums mask, sums a, sums b) {
    for (int h = 0; h < HALVES; h++)
        a.halves[h] = (half)choose((bits)mask.halves[h], (vec)a.halves[h], (vec)b.halves[h]);
    return a;
}

/* to_sums and to_vec keep each lane's value, so they also convert masks. */
INLINE sums to_sums(vec a) {
#if FIXED
    return add_widely(a, splat(0));
#else
    return (sums){{a}};
#endif
}

INLINE vec to_vec(sums a) {
#if FIXED
    return narrow(a);
#else
    return a.halves[0];
#endif
}

#endif
