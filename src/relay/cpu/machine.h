/* What this machine's processor offers. */
#ifndef QB_RELAY_CPU_MACHINE_H
#define QB_RELAY_CPU_MACHINE_H

#include "relay/cpu/kernel.h"

typedef struct qb_instruction_set {
    const char *name;
    qb_vector_level level;
    const qb_cpu_kernel *kernels[3]; /* Indexed by qb_precision. */
} qb_instruction_set;

/* Returns the widest instruction set that the processor and the operating system support, and that
 * does not exceed `cap`. */
const qb_instruction_set *qb_best_instruction_set(qb_vector_level cap);

#endif
