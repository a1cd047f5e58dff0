/* The vector operations that simd.h lists, for SSE4.1, AVX2 and AVX-512BW. */
#include <immintrin.h>

#if VECTOR_BYTES == 64
#define OP(name) _mm512_##name
typedef __m512i integers;
#elif VECTOR_BYTES == 32
#define OP(name) _mm256_##name
typedef __m256i integers;
#else
#define OP(name) _mm_##name
typedef __m128i integers;
#endif

#if FIXED
#define TYPED(name) OP(name##_epi8)
#define COMPARE_TO_BITS(a, b, relation) OP(cmp_epi8_mask)(a, b, _MM_CMPINT_##relation)
#define NATIVE(a) ((integers)(a))
#elif QB_SCALAR_BITS == 32
#define TYPED(name) OP(name##_ps)
#define COMPARE_TO_BITS(a, b, relation) OP(cmp_ps_mask)(a, b, _CMP_##relation##_OQ)
#define NATIVE(a) ((vec)(a))
#else
#define TYPED(name) OP(name##_pd)
#define COMPARE_TO_BITS(a, b, relation) OP(cmp_pd_mask)(a, b, _CMP_##relation##_OQ)
#define NATIVE(a) ((vec)(a))
#endif

#define BINARY(type, name, intrinsic)                                                              \
    INLINE type name(type a, type b) {                                                             \
        return (type)intrinsic(NATIVE(a), NATIVE(b));                                              \
    }

#if VECTOR_BYTES == 64
#if FIXED
typedef __mmask64 lane_bits;
#elif QB_SCALAR_BITS == 32
typedef __mmask16 lane_bits;
#else
typedef __mmask8 lane_bits;
#endif

INLINE vec choose(bits mask, vec a, vec b) {
    enum { FIRST_CHOOSES_SECOND_OR_THIRD = 0xca };
    return (vec)_mm512_ternarylogic_epi32((integers)mask, (integers)a, (integers)b,
                                          FIRST_CHOOSES_SECOND_OR_THIRD);
}

INLINE vec choose_equal(vec x, vec y, vec a, vec b) {
    return (vec)TYPED(mask_blend)(COMPARE_TO_BITS(NATIVE(x), NATIVE(y), EQ), NATIVE(b), NATIVE(a));
}

INLINE uint64_t not_positive(vec a) {
    return COMPARE_TO_BITS(NATIVE(a), NATIVE(splat(0)), LE);
}

INLINE bits mask_of(uint64_t lanes) {
    return (bits)TYPED(maskz_mov)((lane_bits)lanes, NATIVE(~(bits){0}));
}
#else
INLINE vec choose(bits mask, vec a, vec b) {
    return (vec)TYPED(blendv)(NATIVE(b), NATIVE(a), NATIVE(mask));
}

INLINE vec choose_equal(vec x, vec y, vec a, vec b) {
    return choose(x == y, a, b);
}

INLINE uint64_t not_positive(vec a) {
    return ~(uint32_t)TYPED(movemask)(NATIVE(a > 0)) & (UINT32_MAX >> (32 - LANES));
}

INLINE bits mask_of(uint64_t lanes) {
    bits own_bit, own_byte;
    FOR_EACH_LANE {
        own_bit[lane] = (number_bits)(UINT64_C(1) << lane % 8);
        own_byte[lane] = (number_bits)(lane / 8);
    }
    const integers everywhere = OP(set1_epi32)((int)lanes);
    return ((bits)OP(shuffle_epi8)(everywhere, (integers)own_byte) & own_bit) == own_bit;
}
#endif

#if FIXED
BINARY(vec, smaller, OP(min_epu8))
BINARY(vec, larger, OP(max_epu8))
BINARY(vec, add_saturating, OP(adds_epi8))
BINARY(vec, subtract_saturating, OP(subs_epi8))
BINARY(half, multiply_rounding, OP(mulhrs_epi16))

INLINE vec magnitude(vec a) {
    return (vec)OP(abs_epi8)(NATIVE(a));
}

INLINE vec times_sign(vec a, vec b) {
#if VECTOR_BYTES == 64
    return (vec)_mm512_mask_sub_epi8(NATIVE(a), _mm512_movepi8_mask(NATIVE(b)), NATIVE(splat(0)),
                                     NATIVE(a));
#else
    /* The sign instruction gives 0 where its second operand is 0, so b's lowest bit is set
     * first. */
    return (vec)OP(sign_epi8)(NATIVE(a), NATIVE(b | 1));
#endif
}

INLINE sums add_widely(vec a, vec b) {
    const integers ones = NATIVE(splat(1));
    return (sums){{(half)OP(maddubs_epi16)(ones, OP(unpacklo_epi8)(NATIVE(a), NATIVE(b))),
                   (half)OP(maddubs_epi16)(ones, OP(unpackhi_epi8)(NATIVE(a), NATIVE(b)))}};
}

INLINE vec narrow(sums a) {
    return (vec)OP(packs_epi16)(NATIVE(a.halves[0]), NATIVE(a.halves[1]));
}

INLINE half clamp_half(half a, half low, half high) {
    return (half)OP(max_epi16)(OP(min_epi16)(NATIVE(a), NATIVE(high)), NATIVE(low));
}

INLINE half look_up(const int16_t *table, half indices) {
    const __m128i entries = _mm_load_si128((const __m128i *)table);
#if VECTOR_BYTES == 64
    return (half)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), NATIVE(indices));
#elif VECTOR_BYTES == 32
    return (half)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), NATIVE(indices));
#else
    return (half)_mm_shuffle_epi8(entries, NATIVE(indices));
#endif
}
#else
BINARY(vec, smaller, TYPED(min))
BINARY(vec, larger, TYPED(max))
#endif
