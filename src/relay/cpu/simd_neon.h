/* The vector operations that simd.h lists, for NEON on 64-bit Arm. */
#include <arm_neon.h>

#define BINARY(type, name, intrinsic, native)                                                      \
    INLINE type name(type a, type b) {                                                             \
        return (type)intrinsic((native)a, (native)b);                                              \
    }

INLINE vec choose(bits mask, vec a, vec b) {
    return (vec)vbslq_u8((uint8x16_t)mask, (uint8x16_t)a, (uint8x16_t)b);
}

INLINE vec choose_equal(vec x, vec y, vec a, vec b) {
    return choose(x == y, a, b);
}

INLINE bits own_bits(void) {
    bits own;
    FOR_EACH_LANE {
        own[lane] = (number_bits)(UINT64_C(1) << lane % 8);
    }
    return own;
}

INLINE uint64_t not_positive(vec a) {
    const uint8x16_t set = (uint8x16_t)((a <= 0) & own_bits());
    if (!FIXED)
        return vaddvq_u8(set);
    return vaddv_u8(vget_low_u8(set)) | (uint64_t)vaddv_u8(vget_high_u8(set)) << 8;
}

INLINE bits mask_of(uint64_t lanes) {
    const uint8x16_t bytes =
        vcombine_u8(vdup_n_u8((uint8_t)lanes), vdup_n_u8((uint8_t)(FIXED ? lanes >> 8 : lanes)));
    return ((bits)bytes & own_bits()) != 0;
}

#if FIXED
BINARY(vec, smaller, vminq_u8, uint8x16_t)
BINARY(vec, larger, vmaxq_u8, uint8x16_t)
BINARY(vec, add_saturating, vqaddq_s8, int8x16_t)
BINARY(vec, subtract_saturating, vqsubq_s8, int8x16_t)
BINARY(half, multiply_rounding, vqrdmulhq_s16, int16x8_t)

INLINE vec magnitude(vec a) {
    return (vec)vabsq_s8((int8x16_t)a);
}

INLINE vec times_sign(vec a, vec b) {
    return choose(b < 0, -a, a);
}

INLINE sums add_widely(vec a, vec b) {
    return (sums){{(half)vaddl_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b)),
                   (half)vaddl_high_s8((int8x16_t)a, (int8x16_t)b)}};
}

INLINE vec narrow(sums a) {
    return (vec)vqmovn_high_s16(vqmovn_s16((int16x8_t)a.halves[0]), (int16x8_t)a.halves[1]);
}

INLINE half clamp_half(half a, half low, half high) {
    return (half)vmaxq_s16(vminq_s16((int16x8_t)a, (int16x8_t)high), (int16x8_t)low);
}

INLINE half look_up(const int16_t *table, half indices) {
    return (half)vqtbl1q_u8(vld1q_u8((const uint8_t *)table), (uint8x16_t)indices);
}
#elif QB_SCALAR_BITS == 32
BINARY(vec, smaller, vminq_f32, float32x4_t)
BINARY(vec, larger, vmaxq_f32, float32x4_t)
#else
BINARY(vec, smaller, vminq_f64, float64x2_t)
BINARY(vec, larger, vmaxq_f64, float64x2_t)
#endif
