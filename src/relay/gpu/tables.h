/* The tables that both decoding kernels read. */
#ifndef QB_RELAY_GPU_TABLES_H
#define QB_RELAY_GPU_TABLES_H

#include "relay/gpu/plan.h"

/* Adds these, for the plan's positions:
 *   PRIORS       a scalar per position, placed as qb_positions says
 *   SCALES       a word per iteration
 *   VARIABLES    per position
 *   WEIGHTS      per position
 *   CLASSES      per position
 *   OBSERVABLES  only with more than 32: lists per variable, which begin at OBSERVABLE_STARTS. */
qb_status qb_add_variable_tables(qb_plan *plan, const qb_problem *problem);

/* GAMMAS has a row like PRIORS for each leg. Filling skips the positions without a variable. */
size_t qb_leg_bytes(const qb_plan *plan, const qb_problem *problem);
qb_status qb_fill_gammas(const qb_plan *plan, const qb_problem *problem, size_t first_leg,
                         size_t legs, void *rows);

/* The place of item step * width + k in a table with `packing` steps to an entry. */
static inline size_t qb_packed_place(size_t item, size_t width, size_t packing) {
    const size_t step = item / width;
    return (step / packing * width + item % width) * packing + step % packing;
}

#endif
