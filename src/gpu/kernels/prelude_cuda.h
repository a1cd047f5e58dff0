/* The kernels' vocabulary in CUDA. A `word` holds the IEEE bits of LANES numbers of SCALAR_BITS. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define GLOBAL
#define LOCAL
#define TABLE static __device__ const
#define INLINE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, GROUPS_PER_UNIT)

/* Only dynamic shared memory may exceed 48 KB. */
#define DECLARE_LOCAL(type, name)                                                                  \
    extern __shared__ __align__(16) u8 local_bytes[];                                              \
    type *const name = (type *)local_bytes

#define thread_index() threadIdx.x
#define group_index() blockIdx.x
#define group_count() gridDim.x
#define group_barrier() __syncthreads()
#define local_add atomicAdd
#define global_add atomicAdd
#define global_xor atomicXor

INLINE u32 highest_bit(u32 bits) {
    u32 place;
    asm("bfind.u32 %0, %1;" : "=r"(place) : "r"(bits));
    return place;
}

/* One 16-bit half of the pair times a scale below 256, in one instruction. */
INLINE u32 scale_half(u32 pair, int half, u32 scale) {
    return __dp2a_lo(pair, scale << 8 * half, 0U);
}

#if SCALAR_BITS == 64
typedef u64 word;
#define TYPE ".f64"
#define BITS ".b64"
#define REGISTER "l"
#else
typedef u32 word;
#define BITS ".b32"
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

/* An explicit rounding mode also forbids the compiler to fuse these. */
BINARY(word_add, "add.rn")
BINARY(word_subtract, "sub.rn")
BINARY(word_multiply, "mul.rn")

/* word_least gives the smaller magnitude. If LEAST_MULTIPLIES_SIGNS, its sign is the product of the
 * two signs; if not, it is positive. */
#if __CUDA_ARCH__ >= 860 && SCALAR_BITS < 64
#define LEAST_MULTIPLIES_SIGNS 1
BINARY(word_least, "min.xorsign.abs")
#elif __CUDA_ARCH__ >= 800 || SCALAR_BITS > 16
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
/* Turing has no half-precision minimum. */
INLINE word word_least(word a, word b) {
    word a_is_less;
    a &= 0x7fff7fffU;
    b &= 0x7fff7fffU;
    asm("set.lt.u32.f16x2 %0, %1, %2;" : "=r"(a_is_less) : "r"(a), "r"(b));
    return (a & a_is_less) | (b & ~a_is_less);
}
#endif

/* All ones in each lane's share of 32 bits where the number is 0 or less. */
INLINE u32 word_not_positive(word a) {
    u32 mask;
    asm("set.le.u32" TYPE " %0, %1, %2;" : "=r"(mask) : REGISTER(a), REGISTER((word)0));
    return mask;
}

#if SCALAR_BITS == 16
INLINE word word_multiply_add(word a, word b, word c) {
    word result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

/* One lane's number in both. Arithmetic instructions do this to an operand for free. */
INLINE word word_spread(word a, int lane) {
    word result;
    if (lane)
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {b, b};}" : "=r"(result) : "r"(a));
    else
        asm("{.reg .f16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {a, a};}" : "=r"(result) : "r"(a));
    return result;
}

/* `old`, with one lane replaced by a lane of `from`. */
INLINE word word_insert(word old, int lane, word from, int from_lane) {
    const u32 bytes = from_lane ? 0x76 : 0x54;
    return __byte_perm(old, from, lane ? bytes << 8 | 0x10 : 0x3200 | bytes);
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

/* A word of local memory, or 0. Written in C, these become branches that stop the loads from
 * overlapping. */
INLINE word load_if(bool wanted, const word *from) {
    word result = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.shared" BITS " %0, [%2];}"
                 : "+" REGISTER(result)
                 : "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(from))
                 : "memory");
    return result;
}

INLINE void store_if(bool wanted, word *to, word value) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p st.shared" BITS " [%2], %0;}"
                 :
                 : REGISTER(value), "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(to))
                 : "memory");
}

/* An atomic xor in local memory. Returns the old bits, or 0. */
INLINE u32 xor_if(bool wanted, u32 *at, u32 bits) {
    u32 old = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p atom.shared.xor.b32 %0, [%2], %3;}"
                 : "+r"(old)
                 : "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(at)), "r"(bits)
                 : "memory");
    return old;
}

/* Four words at a 16-byte boundary. Volatile keeps the compiler from narrowing an access, which
 * causes bank conflicts, and from holding a row in registers that the kernel chose to read twice.
 */
INLINE void load_quad(word *to, const word *from) {
    const u32 at = (u32)__cvta_generic_to_shared(from);
#if SCALAR_BITS == 64
    asm volatile("ld.volatile.shared.v2.b64 {%0, %1}, [%4];"
                 "ld.volatile.shared.v2.b64 {%2, %3}, [%4 + 16];"
#else
    asm volatile("ld.volatile.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
#endif
                 : "=" REGISTER(to[0]), "=" REGISTER(to[1]), "=" REGISTER(to[2]),
                   "=" REGISTER(to[3])
                 : "r"(at)
                 : "memory");
}

INLINE void store_quad(word *to, const word *from) {
    const u32 at = (u32)__cvta_generic_to_shared(to);
#if SCALAR_BITS == 64
    asm volatile("st.shared.v2.b64 [%4], {%0, %1}; st.shared.v2.b64 [%4 + 16], {%2, %3};"
#else
    asm volatile("st.shared.v4.b32 [%4], {%0, %1, %2, %3};"
#endif
                 :
                 : REGISTER(from[0]), REGISTER(from[1]), REGISTER(from[2]), REGISTER(from[3]),
                   "r"(at)
                 : "memory");
}
