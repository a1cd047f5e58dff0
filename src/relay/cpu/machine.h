/* What this machine's processor offers. */
#ifndef QB_RELAY_CPU_MACHINE_H
#define QB_RELAY_CPU_MACHINE_H

#include "relay/cpu/kernel.h"

/* The instruction sets that cmake/cpu_kernels.cmake has compiled for, each with its name and level.
 */
#if defined(QB_HAS_avx2)
#define QB_FOR_EACH_WIDER_SET(X)                                                                   \
    X(sse41, "sse4.1", QB_VECTORS_128)                                                             \
    X(avx2, "avx2", QB_VECTORS_256) X(avx512, "avx512", QB_VECTORS_512)
#elif defined(QB_HAS_neon)
#define QB_FOR_EACH_WIDER_SET(X) X(neon, "neon", QB_VECTORS_128)
#else
#define QB_FOR_EACH_WIDER_SET(X)
#endif
#define QB_FOR_EACH_INSTRUCTION_SET(X)                                                             \
    X(portable, "portable", QB_VECTORS_PORTABLE) QB_FOR_EACH_WIDER_SET(X)

/* The format and the arguments that describe an engine's hardware. */
#define QB_DESCRIBE_CPU(name, threads) "%s, %zu thread%s", name, threads, (threads) == 1 ? "" : "s"

typedef struct qb_instruction_set {
    const char *name;
    qb_vector_level level;
    const qb_cpu_kernel *kernels[3]; /* Indexed by qb_precision. */
} qb_instruction_set;

/* Returns the widest instruction set that the processor and the operating system support, and that
 * does not exceed `cap`. */
const qb_instruction_set *qb_best_instruction_set(qb_vector_level cap);

#endif
