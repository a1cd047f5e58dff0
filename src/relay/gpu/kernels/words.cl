/* Numbers. A word holds one float, or two shots' fixed-point numbers as half floats, which are
 * exact for integers up to 2048. Each shot in flight is a lane. */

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

/* Flags and counts that exist per lane take 16 bits each of a u32. */
#define LANE_FIELD(lane) (0xffffU << 16 * (lane))

INLINE scalar lane_of(word a, int lane) {
    return (scalar)(a >> 16 * lane);
}

/* Local memory's words are also written a lane at a time. */
typedef scalar MAY_ALIAS aliasing_scalar;

INLINE void store_lane(LOCAL word *to, int lane, scalar value) {
    ((LOCAL aliasing_scalar *)to)[lane] = value;
}

#if LANES == 1
#define word_spread(a, lane) (a)
#define word_insert(old, lane, from, from_lane) (from)
#endif

INLINE word clamp_magnitude(word a, word limit) {
    return word_least(a, limit) | (LEAST_MULTIPLIES_SIGNS ? 0 : a & SIGN_BITS);
}

INLINE word multiply(word factor, word a) {
#if LANES == 2
    /* Half floats between 1024 and 2048 are the integers, so passing through 1536 rounds. */
    const word rounder = 0x66006600U;
    return word_subtract(word_multiply_add(factor, a, rounder), rounder);
#else
    return word_multiply(factor, a);
#endif
}
