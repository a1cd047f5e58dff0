/* The arithmetic of the kernels' vocabulary on NVIDIA's GPUs, through CUDA or OpenCL. README.md in
 * this folder defines each name. */
#if PTX_CAPABILITY

INLINE u32 highest_bit(u32 bits) {
    u32 place;
    asm("bfind.u32 %0, %1;" : "=r"(place) : "r"(bits));
    return place;
}

/* Returns `start` plus one 16-bit half of `pair` times `scale`, in one instruction. The scale must
 * be below 256. */
INLINE u32 scale_half(u32 pair, int which, u32 scale, u32 start) {
    u32 sum;
    asm("dp2a.lo.u32.u32 %0, %1, %2, %3;"
        : "=r"(sum)
        : "r"(pair), "r"(scale << 8 * which), "r"(start));
    return sum;
}

#if SCALAR_BITS == 64
#define TYPE ".f64"
#define PTX_BITS ".b64"
#define REGISTER "l"
#else
#define PTX_BITS ".b32"
#define REGISTER "r"
#if SCALAR_BITS == 32
#define TYPE ".f32"
#else
#define TYPE ".f16x2"
#endif
#endif

#define BINARY(name, instruction)                                                                  \
    INLINE word name(word a, word b) {                                                             \
        word result;                                                                               \
        asm(instruction TYPE " %0, %1, %2;" : "=" REGISTER(result) : REGISTER(a), REGISTER(b));    \
        return result;                                                                             \
    }

/* The explicit rounding mode also forbids the compiler to fuse a product with a sum, which would
 * change the results. */
BINARY(word_add, "add.rn")
BINARY(word_subtract, "sub.rn")
BINARY(word_multiply, "mul.rn")

#if PTX_CAPABILITY >= 86 && SCALAR_BITS < 64
#define LEAST_MULTIPLIES_SIGNS 1
BINARY(word_least, "min.xorsign.abs")
#elif PTX_CAPABILITY >= 80 || SCALAR_BITS > 16
#define LEAST_MULTIPLIES_SIGNS 0
INLINE word word_least(word a, word b) {
    word result;
    asm("{.reg " TYPE " a, b; abs" TYPE " a, %1; abs" TYPE " b, %2; min" TYPE " %0, a, b;}"
        : "=" REGISTER(result)
        : REGISTER(a), REGISTER(b));
    return result;
}
#else
#define LEAST_MULTIPLIES_SIGNS 0
/* GPUs before sm_80 have no instruction for the minimum of half floats. */
INLINE word word_least(word a, word b) {
    word a_is_less;
    a &= 0x7fff7fffU;
    b &= 0x7fff7fffU;
    asm("set.lt.u32.f16x2 %0, %1, %2;" : "=r"(a_is_less) : "r"(a), "r"(b));
    return (a & a_is_less) | (b & ~a_is_less);
}
#endif

/* Arithmetic instructions unpack their operands for nothing, so the compiler leaves them packed. */
#define kept_packed(a, zero) (a)

#define word_magnitude(a) (a)
#define least_magnitude word_least

INLINE u32 word_not_positive(word a) {
    u32 mask;
    asm("set.le.u32" TYPE " %0, %1, %2;" : "=r"(mask) : REGISTER(a), REGISTER((word)0));
    return mask;
}

INLINE u32 word_smaller(word a, word b) {
    u32 mask;
    asm("{.reg " TYPE " a, b; abs" TYPE " a, %1; abs" TYPE " b, %2; set.lt.u32" TYPE " %0, a, b;}"
        : "=r"(mask)
        : REGISTER(a), REGISTER(b));
    return mask;
}

#if SCALAR_BITS == 16
INLINE word word_multiply_add(word a, word b, word c) {
    word result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

/* Returns a word with one lane's number in both lanes. This usually costs nothing, because
 * arithmetic instructions can do it to an operand. */
INLINE word word_spread(word a, int lane) {
    word result;
    if (lane)
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {b, b};}" : "=r"(result) : "r"(a));
    else
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {a, a};}" : "=r"(result) : "r"(a));
    return result;
}

/* Returns `old` with one lane replaced by a lane of `from`. */
INLINE word word_insert(word old, int lane, word from, int from_lane) {
    const u32 bytes = from_lane ? 0x76 : 0x54;
    word result;
    asm("prmt.b32 %0, %1, %2, %3;"
        : "=r"(result)
        : "r"(old), "r"(from), "r"(lane ? bytes << 8 | 0x10 : 0x3200 | bytes));
    return result;
}

INLINE float word_to_float(word a, int lane) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"((u16)(a >> 16 * lane)));
    return result;
}

INLINE word word_from_floats(float first, float second) {
    word result;
    asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(result)
        : "f"(first), "f"(second));
    return result;
}
#endif

#endif
