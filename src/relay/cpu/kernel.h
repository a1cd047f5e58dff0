/* A kernel is the code that runs iterations, compiled for one instruction set and one precision. */
#ifndef QB_RELAY_CPU_KERNEL_H
#define QB_RELAY_CPU_KERNEL_H

#include "relay/cpu/lanes.h"

/* A method is one of a kernel's two ways to run an iteration. Its state holds the messages and the
 * posteriors. */
typedef struct qb_cpu_method {
    qb_status (*create)(const qb_cpu_layout *layout, qb_arena *arena, void **state);
    /* Runs one iteration of the `running` lanes, and lists the variables that they flip in
     * lanes->flips. Unless `remember` is set, the bias is the prior, and the method need not store
     * the posteriors. */
    void (*iterate)(void *state, qb_lanes *lanes, uint64_t running, bool remember);
    /* Writes a lane's posteriors, or their averages, in the type and order that a record has. */
    void (*read_posteriors)(const void *state, size_t lane, void *posteriors);
} qb_cpu_method;

typedef struct qb_cpu_kernel {
    size_t lanes;
    /* This method decodes a shot in each lane. It overwrites the state of the lanes that are not
     * running. */
    qb_cpu_method across_shots;
    /* This method uses all lanes for one shot, which it must take up at the start of a leg. */
    qb_cpu_method within_shot;
    /* Gives the state of `within_shot` what `across_shots` read of a shot that is between legs.
     * Messages need no copy, because a new leg resets them. This relies on posteriors being
     * averaged only in problems of one leg. */
    void (*resume)(void *within_shot, const void *posteriors);
} qb_cpu_kernel;

#define QB_CPU_KERNEL_NAME(isa, bits) qb_cpu_kernel_##isa##_##bits

#endif
