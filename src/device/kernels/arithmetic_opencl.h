/* The arithmetic of the kernels' vocabulary, in plain OpenCL C 1.2. README.md in this folder
 * defines each name. */
#if !PTX_CAPABILITY

#define LEAST_MULTIPLIES_SIGNS 0
#define kept_packed(a, zero) ((a) | (zero))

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
#define COMPUTES_IN_FLOATS 1
#define NUMBERS_OF operand_of
#define WORD_OF word_of
#define operand_add(a, b) ((a) + (b))
#define operand_subtract(a, b) ((a) - (b))

typedef float2 operand;

/* The product is exact, and the floats near the rounder are exactly the integers. */
INLINE operand rounded_product(operand factor, operand a) {
    const float rounder = 0x1.8p23F;
    return fma(factor, a, (operand)rounder) - rounder;
}

INLINE operand operand_of(word a) {
    const u16 halves[2] = {(u16)a, (u16)(a >> 16)};
    return vload_half2(0, (const __private half *)halves);
}

INLINE word word_of(operand a) {
    u16 halves[2];
    vstore_half2_rte(a, 0, (__private half *)halves);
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
#define word_magnitude(a) ((a)&0x7fff7fffU)
#define MAGNITUDES(a) as_short2(word_magnitude(a))

INLINE word least_magnitude(word a, word b) {
    return as_uint(min(as_short2(a), as_short2(b)));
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

INLINE word word_multiply_add(word a, word b, word c) {
#if HAS_HALF_FLOATS && defined(cl_khr_fp16)
    return WORD_OF(fma(NUMBERS_OF(a), NUMBERS_OF(b), NUMBERS_OF(c)));
#else
    /* For the operands that the kernels use, rounding first to floats changes no result. */
    return word_from_floats(word_to_float(a, 0) * word_to_float(b, 0) + word_to_float(c, 0),
                            word_to_float(a, 1) * word_to_float(b, 1) + word_to_float(c, 1));
#endif
}
#else
#define word_magnitude(a) ((a) & ~(word)0 >> 1)
#define least_magnitude min

INLINE u32 word_smaller(word a, word b) {
    return word_magnitude(a) < word_magnitude(b) ? ~0U : 0;
}

INLINE u32 word_not_positive(word a) {
    return NUMBERS_OF(a) <= 0 ? ~0U : 0;
}

INLINE word word_multiply(word a, word b) {
    return WORD_OF(NUMBERS_OF(a) * NUMBERS_OF(b));
}
#endif

INLINE word word_least(word a, word b) {
    return least_magnitude(word_magnitude(a), word_magnitude(b));
}

#endif
