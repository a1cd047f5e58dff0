/* The arithmetic of the kernels' vocabulary, in plain OpenCL C 1.2. README.md in this folder
 * defines each name. */
#if !PTX_CAPABILITY

#define LEAST_MULTIPLIES_SIGNS 0

INLINE u32 highest_bit(u32 bits) {
    return 31 - clz(bits);
}

INLINE u32 scale_half(u32 pair, int which, u32 scale, u32 start) {
    return start + (pair >> 16 * which & 0xffff) * scale;
}

#if SCALAR_BITS == 64
#define NUMBERS_OF as_double
#define WORD_OF as_ulong
#elif SCALAR_BITS == 32
#define NUMBERS_OF as_float
#define WORD_OF as_uint
#elif HAS_HALF_FLOATS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define NUMBERS_OF(a) ((Halves){.bits = (a)}).numbers
#define WORD_OF(a) ((Halves){.numbers = (a)}).bits

/* A union converts the bits, in place of as_half2, so that this code can be tested on NVIDIA's
 * OpenCL, which has the type half2 but none of its built-in functions. */
typedef union Halves {
    word bits;
    half2 numbers;
} Halves;
#else
/* A device without arithmetic on half floats can still load and store them, so this version
 * computes in floats. */
#define NUMBERS_OF floats_of
#define WORD_OF halves_of

INLINE float2 floats_of(word a) {
    const u16 halves[2] = {(u16)a, (u16)(a >> 16)};
    return vload_half2(0, (const __private half *)halves);
}

INLINE word halves_of(float2 numbers) {
    u16 halves[2];
    vstore_half2_rte(numbers, 0, (__private half *)halves);
    return halves[0] | (u32)halves[1] << 16;
}
#endif

INLINE word word_add(word a, word b) {
    return WORD_OF(NUMBERS_OF(a) + NUMBERS_OF(b));
}

INLINE word word_subtract(word a, word b) {
    return WORD_OF(NUMBERS_OF(a) - NUMBERS_OF(b));
}

/* Floating-point magnitudes are in the same order as their bits read as integers, so these
 * comparisons need no floating point. */
#if SCALAR_BITS == 16
#define MAGNITUDES(a) as_short2((a)&0x7fff7fffU)

INLINE word word_least(word a, word b) {
    return as_uint(min(MAGNITUDES(a), MAGNITUDES(b)));
}

INLINE u32 word_smaller(word a, word b) {
    return as_uint(MAGNITUDES(a) < MAGNITUDES(b));
}

INLINE u32 word_not_positive(word a) {
    return as_uint(as_short2(a) <= (short2)0);
}

INLINE word word_spread(word a, int lane) {
    return lane ? (a & 0xffff0000U) | a >> 16 : (a & 0xffff) | a << 16;
}

INLINE word word_insert(word old, int lane, word from, int from_lane) {
    const u32 field = 0xffffU << 16 * lane;
    return (old & ~field) | (word_spread(from, from_lane) & field);
}

INLINE float word_to_float(word a, int lane) {
    return lane ? NUMBERS_OF(a).y : NUMBERS_OF(a).x;
}

INLINE word word_from_floats(float first, float second) {
#if HAS_HALF_FLOATS
    return WORD_OF((half2)((half)first, (half)second));
#else
    return WORD_OF((float2)(first, second));
#endif
}

/* For the operands that the kernels use, the product and the sum are exact in floats. The result is
 * thus rounded only once, as a fused operation's is. */
INLINE word word_multiply_add(word a, word b, word c) {
    return word_from_floats(word_to_float(a, 0) * word_to_float(b, 0) + word_to_float(c, 0),
                            word_to_float(a, 1) * word_to_float(b, 1) + word_to_float(c, 1));
}
#else
#define MAGNITUDES(a) ((a) & ~(word)0 >> 1)

INLINE word word_least(word a, word b) {
    return min(MAGNITUDES(a), MAGNITUDES(b));
}

INLINE u32 word_smaller(word a, word b) {
    return MAGNITUDES(a) < MAGNITUDES(b) ? ~0U : 0;
}

INLINE u32 word_not_positive(word a) {
    return NUMBERS_OF(a) <= 0 ? ~0U : 0;
}

INLINE word word_multiply(word a, word b) {
    return WORD_OF(NUMBERS_OF(a) * NUMBERS_OF(b));
}
#endif

#endif
