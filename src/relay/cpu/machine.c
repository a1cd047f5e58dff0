#include "relay/cpu/machine.h"

#define DEFINE_SET(isa, name, level)                                                               \
    extern const qb_cpu_kernel QB_CPU_KERNEL_NAME(isa, 8), QB_CPU_KERNEL_NAME(isa, 32),            \
        QB_CPU_KERNEL_NAME(isa, 64);                                                               \
    static const qb_instruction_set isa = {name,                                                   \
                                           level,                                                  \
                                           {&QB_CPU_KERNEL_NAME(isa, 8),                           \
                                            &QB_CPU_KERNEL_NAME(isa, 32),                          \
                                            &QB_CPU_KERNEL_NAME(isa, 64)}};

QB_FOR_EACH_INSTRUCTION_SET(DEFINE_SET)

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
