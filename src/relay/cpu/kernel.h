/* The iteration kernels for one instruction set and precision. */
#ifndef QB_RELAY_CPU_KERNEL_H
#define QB_RELAY_CPU_KERNEL_H

#include "relay/cpu/lanes.h"

/* A way to iterate. Its state holds messages and posteriors. */
typedef struct qb_cpu_method {
    qb_status (*create)(const qb_cpu_layout *layout, qb_arena *arena, void **state);
    /* Runs one iteration of the given lanes and lists their flips. Posteriors are kept up only if
     * `remember` is set. */
    void (*iterate)(void *state, qb_lanes *lanes, uint64_t running, bool remember);
    /* Writes a lane's posteriors as a record holds them. */
    void (*read_posteriors)(const void *state, size_t lane, void *posteriors);
} qb_cpu_method;

typedef struct qb_cpu_kernel {
    size_t lanes;
    qb_cpu_method across_shots; /* A shot per lane. It overwrites the lanes that are not running. */
    qb_cpu_method within_shot;  /* One shot at a time, from the start of a leg. */
    /* Moves the posteriors of a shot that is between legs from `together` to `alone`. */
    void (*hand_over)(const void *across_shots, size_t lane, void *within_shot);
} qb_cpu_kernel;

#define QB_CPU_KERNEL_NAME(isa, bits) qb_cpu_kernel_##isa##_##bits

#endif
