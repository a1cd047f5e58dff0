/* The kernels compute on words. A word holds one shot's float or double or, in the fixed precision,
 * two shots' numbers as half floats, which are exact for integers up to 2048. Each shot's part of a
 * word is a lane, so a group of threads decodes LANES shots at a time. A scalar is the number in
 * one lane. */

#if SCALAR_BITS == 16
#define LANES 2
#define LANE_BITS 0x00010001U
#define SIGN_BITS 0x80008000U
#define PADDING 0x7c007c00U /* Infinity, which no message reaches. */
typedef u16 scalar;
#elif SCALAR_BITS == 32
#define LANES 1
#define LANE_BITS 1U
#define SIGN_BITS 0x80000000U
#define PADDING 0x7f800000U
typedef u32 scalar;
#else
#define LANES 1
#define LANE_BITS 1U
#define SIGN_BITS 0x8000000000000000UL
#define PADDING 0x7ff0000000000000UL
typedef u64 scalar;
#endif

/* A u32 that holds a flag or a count for each lane gives each lane 16 bits. This is the mask of one
 * lane's bits, and LANE_BITS has the lowest bit of every lane. */
#define LANE_FIELD(lane) (0xffffU << 16 * (lane))

INLINE scalar lane_of(word a, int lane) {
    return (scalar)(a >> 16 * lane);
}

/* Words in local memory are also written one lane at a time, through this type. */
typedef scalar MAY_ALIAS aliasing_scalar;

INLINE void store_lane(LOCAL word *to, int lane, scalar value) {
    ((LOCAL aliasing_scalar *)to)[lane] = value;
}

#if LANES == 1
typedef word operand;
#define operand_of(a) (a)
#define word_of(a) (a)
#define word_spread(a, lane) (a)
#define word_insert(old, lane, from, from_lane) (from)
#endif

/* Chooses between two words lane by lane. `mask` has the form that word_smaller returns. */
INLINE word word_select(u32 mask, word where_set, word elsewhere) {
    return LANES == 2 ? (where_set & mask) | (elsewhere & ~mask) : mask ? where_set : elsewhere;
}

INLINE word clamp_magnitude(word a, word limit) {
    return word_least(a, limit) | (LEAST_MULTIPLIES_SIGNS ? 0 : a & SIGN_BITS);
}

#ifndef COMPUTES_IN_FLOATS
#define COMPUTES_IN_FLOATS 0
#endif

#if LANES == 2 && !COMPUTES_IN_FLOATS
/* A chain of arithmetic on half floats works on operands. They are just words, except on a device
 * that must compute in floats, which thus converts only at the chain's ends. */
typedef word operand;
#define operand_of(a) (a)
#define word_of(a) (a)
#define operand_add word_add
#define operand_subtract word_subtract

/* The half floats between 1024 and 2048 are exactly the integers, so adding 1536 and subtracting it
 * again rounds the product to an integer. */
INLINE operand rounded_product(operand factor, operand a) {
    const word rounder = 0x66006600U;
    return word_subtract(word_multiply_add(factor, a, rounder), rounder);
}
#endif

INLINE word multiply(word factor, word a) {
#if LANES == 2
    return word_of(rounded_product(operand_of(factor), operand_of(a)));
#else
    return word_multiply(factor, a);
#endif
}
