/* The kernels' vocabulary in OpenCL C 1.2. README.md in this folder defines it. */
#pragma OPENCL FP_CONTRACT OFF

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if SCALAR_BITS == 64
typedef u64 word;
typedef ulong4 four_words;
#else
typedef u32 word;
typedef uint4 four_words;
#endif

/* OpenCL C reserves the name `quad` for a type, but the kernels use it for variables. */
#define quad quad_of_words

#define GLOBAL __global
#define LOCAL __local
#define TABLE __constant
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define MAY_ALIAS __attribute__((may_alias))
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void run

#define DECLARE_LOCAL(type, name)                                                                  \
    __local type name##_storage __attribute__((aligned(32)));                                      \
    __local type *const name = &name##_storage

#define thread_index() ((u32)get_local_id(0))
#define group_index() ((u32)get_group_id(0))
#define group_count() ((u32)get_num_groups(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define index_in_block thread_index
#define block_barrier group_barrier
#define exchange_arrive()
#define exchange_wait group_barrier
#define in_block(pointer, block) (pointer)
#define global_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define local_or atomic_or
#define local_xor atomic_xor
#define local_add atomic_add
#define global_add atomic_add
#define global_min atomic_min
#define global_max atomic_max
#define global_xor atomic_xor
/* OpenCL promises no order between a plain read and another group's atomic write. */
#define global_peek(at) atomic_or((GLOBAL u32 *)(at), 0U)
#define prefetch_line(at) prefetch((GLOBAL const word *)(at), 1)
#define index_by_half(words, pair, which, zero)                                                    \
    ((LOCAL word *)((LOCAL u8 *)(words) + scale_half(kept_packed(pair, zero), which, sizeof(word), \
                                                     PTX_CAPABILITY ? (zero) : 0)))

INLINE word load_if(bool wanted, LOCAL const word *from) {
    return wanted ? *from : 0;
}

INLINE void store_if(bool wanted, LOCAL word *to, word value) {
    if (wanted)
        *to = value;
}

INLINE u32 xor_if(bool wanted, LOCAL u32 *at, u32 bits) {
    return wanted ? atomic_xor(at, bits) : 0;
}

/* A vector of four 64-bit words would need a 32-byte boundary, and rows have only a 16-byte one. */
#if SCALAR_BITS == 64
#define LOAD_FOUR(from) vload4(0, from)
#define STORE_FOUR(to, words) vstore4(words, 0, to)
#else
#define LOAD_FOUR(from) (*(LOCAL const four_words MAY_ALIAS *)(from))
#define STORE_FOUR(to, words) (*(LOCAL four_words MAY_ALIAS *)(to) = (words))
#endif

INLINE void load_quad(word *to, LOCAL const word *from) {
    const four_words words = LOAD_FOUR(from);
    to[0] = words.x;
    to[1] = words.y;
    to[2] = words.z;
    to[3] = words.w;
}

INLINE void store_quad(LOCAL word *to, const word *from) {
    STORE_FOUR(to, (four_words)(from[0], from[1], from[2], from[3]));
}
