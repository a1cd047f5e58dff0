/* What this machine's processor offers. */
#ifndef QB_RELAY_CPU_MACHINE_H
#define QB_RELAY_CPU_MACHINE_H

#include "relay/cpu/kernel.h"

typedef struct qb_instruction_set {
    const char *name;
    qb_vector_level level;
    const qb_cpu_kernel *kernels[3]; /* By precision. */
} qb_instruction_set;

/* The best that the processor and the operating system support, up to the cap. */
const qb_instruction_set *qb_best_instruction_set(qb_vector_level cap);

#endif
