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
#define KERNEL static void
#define DECLARE_LOCAL(type, name) type *const name = (type *)local_bytes

static _Alignas(16) u8 local_bytes[LOCAL_BYTES];
static u32 running_thread, running_group, groups;
static ucontext_t scheduler, threads[THREADS];

#define thread_index() running_thread
#define group_index() running_group
#define group_count() groups
#define group_barrier() swapcontext(&threads[running_thread], &scheduler)
#define local_add(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define global_xor(at, value) __atomic_fetch_xor(at, value, __ATOMIC_RELAXED)
#define global_add local_add
#define xor_if(wanted, at, bits) ((wanted) ? global_xor(at, bits) : 0)
#define highest_bit(bits) (31 - __builtin_clz(bits))

INLINE u32 scale_half(u32 pair, int half, u32 scale) {
    return scale * (pair >> 16 * half & 0xffff);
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

enum { NUMBERS = sizeof(word) / sizeof(number) };

typedef union view {
    word bits;
    number numbers[NUMBERS];
} view;

#define AT(a) ((double)(view){a}.numbers[lane])
#define LANEWISE(expression)                                                                       \
    view result;                                                                                   \
    for (int lane = 0; lane < NUMBERS; lane++)                                                     \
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
    LANEWISE(AT(a) * AT(b) + AT(c));
}

#define LEAST_MULTIPLIES_SIGNS (ARCHITECTURE >= 86 && SCALAR_BITS < 64)

INLINE word word_least(word a, word b) {
    LANEWISE((fabs(AT(a)) < fabs(AT(b)) ? fabs(AT(a)) : fabs(AT(b))) *
             (LEAST_MULTIPLIES_SIGNS ? copysign(1, AT(a)) * copysign(1, AT(b)) : 1));
}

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

INLINE u32 word_not_positive(word a) {
    u32 mask = 0;
    for (int lane = 0; lane < NUMBERS; lane++)
        mask |= AT(a) <= 0 ? 0xffffffffU >> 16 * (NUMBERS - 1) << 16 * lane : 0;
    return mask;
}

#define load_if(wanted, from) ((wanted) ? *(from) : 0)
#define store_if(wanted, to, value) (void)((wanted) && (*(to) = (value)))
#define load_quad(to, from) memcpy(to, from, 4 * sizeof(word))
#define store_quad load_quad

KERNEL decode(const word *, const word *, const word *, const u32 *, const u32 *, const u32 *,
              const u32 *, const u32 *, const u32 *, const u8 *, u32 *, const volatile u32 *, u32,
              u32, u32, u32, u32, u32, u32, u32, u32);

static void **arguments;
static u32 finished;

static void run_thread(void) {
#define P(k) *(void **)arguments[k]
#define N(k) *(u32 *)arguments[12 + (k)]
    decode(P(0), P(1), P(2), P(3), P(4), P(5), P(6), P(7), P(8), P(9), P(10), P(11), N(0), N(1),
           N(2), N(3), N(4), N(5), N(6), N(7), N(8));
    finished++;
}

/* Returns whether the launch had the right shape and all of a group's threads ended together. */
bool simulate(u32 group_total, u32 thread_total, u32 local_total, void **given) {
    static u8 stacks[THREADS][1 << 18];
    arguments = given;
    groups = group_total;
    for (running_group = 0; running_group < groups; running_group++) {
        memset(local_bytes, 0xa5, sizeof local_bytes);
        for (u32 t = 0; t < THREADS; t++) {
            getcontext(&threads[t]);
            threads[t].uc_stack = (stack_t){.ss_sp = stacks[t], .ss_size = sizeof stacks[t]};
            threads[t].uc_link = &scheduler;
            makecontext(&threads[t], run_thread, 0);
        }
        for (finished = 0; !finished;) {
            const u32 first = (u32)rand(), step = rand() % 2 ? 1 : THREADS - 1;
            for (u32 k = 0; k < THREADS; k++)
                swapcontext(&scheduler, &threads[running_thread = (first + k * step) % THREADS]);
        }
        if (finished != THREADS)
            return false;
    }
    return thread_total == THREADS && local_total == LOCAL_BYTES;
}
