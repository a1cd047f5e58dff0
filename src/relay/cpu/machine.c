#include "relay/cpu/machine.h"

#define DEFINE_SET(isa, name, level)                                                               \
    extern const qb_cpu_kernel QB_CPU_KERNEL_NAME(isa, 8), QB_CPU_KERNEL_NAME(isa, 32),            \
        QB_CPU_KERNEL_NAME(isa, 64);                                                               \
    static const qb_instruction_set isa = {                                                        \
        name,                                                                                      \
        level,                                                                                     \
        {&QB_CPU_KERNEL_NAME(isa, 8), &QB_CPU_KERNEL_NAME(isa, 32), &QB_CPU_KERNEL_NAME(isa, 64)}}

DEFINE_SET(portable, "portable", QB_VECTORS_PORTABLE);
#ifdef QB_HAS_avx2
DEFINE_SET(sse41, "sse4.1", QB_VECTORS_128);
DEFINE_SET(avx2, "avx2", QB_VECTORS_256);
DEFINE_SET(avx512, "avx512", QB_VECTORS_512);
#endif
#ifdef QB_HAS_neon
DEFINE_SET(neon, "neon", QB_VECTORS_128);
#endif

const qb_instruction_set *qb_best_instruction_set(qb_vector_level cap) {
    const qb_instruction_set *const supported[] = {
#ifdef QB_HAS_avx2
        /* The compiler's test includes the operating system's support for the registers. */
        __builtin_cpu_supports("avx512bw") ? &avx512 : NULL,
        __builtin_cpu_supports("avx2") ? &avx2 : NULL,
        __builtin_cpu_supports("sse4.1") ? &sse41 : NULL,
#endif
#ifdef QB_HAS_neon
        &neon,
#endif
        NULL};
    for (size_t k = 0; k < QB_COUNT_OF(supported); k++)
        if (supported[k] && supported[k]->level <= cap)
            return supported[k];
    return &portable;
}
