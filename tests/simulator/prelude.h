/* The kernels' vocabulary in host C. A group's threads are coroutines that switch at barriers, in
 * an order that keeps changing, so that a missing barrier is likely to change an answer. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define GLOBAL
#define LOCAL
#define TABLE static const
#define INLINE static inline
#define UNROLL
#define UNROLL_A_LITTLE
#define MAY_ALIAS
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define KERNEL static void run
#define DECLARE_LOCAL(type, name)                                                                  \
    type *const name = (type *)local_bytes[running_thread / BLOCK_SIZE]

enum { BLOCK_SIZE = THREADS / BLOCKS };

static _Alignas(16) u8 local_bytes[BLOCKS][LOCAL_BYTES / 16 * 16 + 16];
static u32 running_thread, running_group, groups;
static u32 at_group_barrier; /* How many threads wait there. */
static ucontext_t scheduler, threads[THREADS];

#define thread_index() running_thread
#define group_index() running_group
#define group_count() groups
#define index_in_block() (running_thread % BLOCK_SIZE)
#define block_barrier() swapcontext(&threads[running_thread], &scheduler)
#define group_barrier() (at_group_barrier++, block_barrier())
#define exchange_arrive()
#define exchange_wait group_barrier
#define in_block(pointer, block)                                                                   \
    ((__typeof__(pointer))(local_bytes[block] +                                                    \
                           ((u8 *)(pointer)-local_bytes[running_thread / BLOCK_SIZE])))
#define local_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define global_xor(at, value) __atomic_fetch_xor(at, value, __ATOMIC_RELAXED)
#define local_or(at, value) __atomic_fetch_or(at, value, __ATOMIC_RELAXED)
#define global_add local_add
#define local_xor global_xor
/* Only the threads of one group, which take turns, ever meet at a word. */
#define global_min(at, value)                                                                      \
    ({                                                                                             \
        const u32 value_ = (value);                                                                \
        if (value_ < *(at))                                                                        \
            *(at) = value_;                                                                        \
    })
#define global_max(at, value)                                                                      \
    ({                                                                                             \
        const u32 old_ = *(at), value_ = (value);                                                  \
        *(at) = old_ < value_ ? value_ : old_;                                                     \
        old_;                                                                                      \
    })
#define global_peek(at) (*(at))
#define prefetch_line(at) (void)*(volatile word *)(at)
#define global_barrier group_barrier
#define xor_if(wanted, at, bits) ((wanted) ? global_xor(at, bits) : 0)
#define highest_bit(bits) (31 - __builtin_clz(bits))
#define kept_packed(a, zero) ((a) | (zero))
#define index_by_half(words, pair, half, zero) ((words) + (zero) + ((pair) >> 16 * (half)&0xffff))

INLINE bool any_in_block(u32 bits) {
    static u32 everyones[THREADS];
    everyones[running_thread] = bits;
    block_barrier();
    for (u32 k = 0; k < BLOCK_SIZE; k++)
        bits |= everyones[running_thread / BLOCK_SIZE * BLOCK_SIZE + k];
    block_barrier();
    return bits;
}

#if SCALAR_BITS == 64
typedef u64 word;
typedef double number;
#elif SCALAR_BITS == 32
typedef u32 word;
typedef float number;
#else
typedef u32 word;
typedef _Float16 number;
#endif

enum { PER_WORD = sizeof(word) / sizeof(number) };

typedef union view {
    word bits;
    number numbers[PER_WORD];
} view;

#define AT(a) ((double)(view){a}.numbers[lane])
#define LANEWISE(expression)                                                                       \
    view result;                                                                                   \
    for (int lane = 0; lane < PER_WORD; lane++)                                                    \
        result.numbers[lane] = (number)(expression);                                               \
    return result.bits

INLINE word word_add(word a, word b) {
    LANEWISE(AT(a) + AT(b));
}

INLINE word word_subtract(word a, word b) {
    LANEWISE(AT(a) - AT(b));
}

INLINE word word_multiply(word a, word b) {
    LANEWISE(AT(a) * AT(b));
}

INLINE word word_multiply_add(word a, word b, word c) {
    LANEWISE(isnan(AT(a) * AT(b)) ? NAN : AT(a) * AT(b) + AT(c)); /* A GPU's NaN is positive. */
}

#define LEAST_MULTIPLIES_SIGNS (ARCHITECTURE >= 86 && SCALAR_BITS < 64)

INLINE word word_least(word a, word b) {
    LANEWISE(fmin(fabs(AT(a)), fabs(AT(b))) *
             (LEAST_MULTIPLIES_SIGNS ? copysign(1, AT(a)) * copysign(1, AT(b)) : 1));
}

#define word_magnitude(a) (a)
#define least_magnitude word_least

INLINE word word_spread(word a, int from) {
    LANEWISE((view){a}.numbers[from]);
}

INLINE word word_insert(word old, int into, word from, int from_lane) {
    LANEWISE(lane == into ? (view){from}.numbers[from_lane] : (view){old}.numbers[lane]);
}

INLINE word word_from_floats(float first, float second) {
    LANEWISE(lane ? second : first);
}

INLINE float word_to_float(word a, int lane) {
    return (float)AT(a);
}

#define LANE_MASK(condition)                                                                       \
    u32 mask = 0;                                                                                  \
    for (int lane = 0; lane < PER_WORD; lane++)                                                    \
        mask |= (condition) ? 0xffffffffU >> 16 * (PER_WORD - 1) << 16 * lane : 0;                 \
    return mask

INLINE u32 word_not_positive(word a) {
    LANE_MASK(AT(a) <= 0);
}

INLINE u32 word_smaller(word a, word b) {
    LANE_MASK(fabs(AT(a)) < fabs(AT(b)));
}

#define load_if(wanted, from) ((wanted) ? *(from) : 0)
#define store_if(wanted, to, value) (void)((wanted) && (*(to) = (value)))
#define load_quad(to, from) memcpy(to, from, 4 * sizeof(word))
#define store_quad load_quad
