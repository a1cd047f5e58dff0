/* The host's meaning of the few kernel words that portable files use. A portable file is compiled
 * both as host C and, with its #include lines removed, as part of a GPU kernel, whose prelude then
 * defines these words. That lets a rule be written once for every back end. */
#ifndef QB_BASE_PORTABLE_H
#define QB_BASE_PORTABLE_H

#include <stdbool.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define QB_HOST
#define GLOBAL
#define INLINE static inline __attribute__((always_inline))

INLINE u32 highest_bit(u32 bits) {
    return 31 - (u32)__builtin_clz(bits);
}

/* These are not atomic, because the host runs an operation's items one after another. */
INLINE u32 global_add(u32 *at, u32 amount) {
    *at += amount;
    return *at - amount;
}

INLINE void global_min(u32 *at, u32 value) {
    *at = value < *at ? value : *at;
}

INLINE void global_xor(u32 *at, u32 bits) {
    *at ^= bits;
}

/* These two are atomic on the host too. The first returns the old value. */
// NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes through it.
INLINE u32 global_max(u32 *at, u32 value) {
    u32 old = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (old < value &&
           !__atomic_compare_exchange_n(at, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return old;
}

INLINE u32 global_peek(const u32 *at) {
    return __atomic_load_n(at, __ATOMIC_RELAXED);
}

#endif
