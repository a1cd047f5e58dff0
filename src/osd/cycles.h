/* The sweeps inside one cluster of LSD, or of the whole shot for OSD-E. Each of the cluster's
 * variables outside its basis makes a *cycle* with some of the basis: a set of variables that
 * together flip no detector. A sweep adds cycles to the solution where that makes it lighter. */
#ifndef QB_OSD_CYCLES_H
#define QB_OSD_CYCLES_H

#include "osd/parities.h"

/* A variable of the cluster. */
typedef struct qb_choice {
    int64_t change; /* The change in the solution's weight from flipping it. */
    uint32_t variable;
    bool in_solution;
} qb_choice;

/* One cycle, or two, that would lighten the solution. A single cycle is its own `second`. */
typedef struct qb_move {
    int64_t change;
    uint32_t first, second;
} qb_move;

/* Starts as {0}. */
typedef struct qb_cycles {
    /* The caller fills these two for each cluster. The steps go from the last to the first. The
     * choices are the steps' variables in that order, and then the others from the likeliest. */
    QB_VECTOR(qb_step) steps;
    QB_VECTOR(qb_choice) choices;

    /* The cycles, as lists of indices into `choices`. */
    QB_VECTOR(size_t) starts;
    QB_VECTOR(uint32_t) items;
    QB_VECTOR(uint64_t) uses; /* Per step, which of 64 cycles have its variable. */
    QB_VECTOR(qb_move) moves;
} qb_cycles;

void qb_cycles_free(qb_cycles *cycles);

/* Lists the cycle of each choice that follows the steps'. */
qb_status qb_cycles_list(qb_cycles *cycles, const qb_parities *parities);

/* Changes `choices` until no cycle, and no pair among the first `order`, lightens the solution. */
qb_status qb_cycles_sweep(qb_cycles *cycles, size_t order);

/* Adds to the solution the subset of the cycles that makes it lightest. On a tie that is the first
 * when subsets are counted in binary, with the first cycle as the lowest bit. */
qb_status qb_cycles_try_all(const qb_cycles *cycles);

#endif
