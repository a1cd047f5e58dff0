/* The tables that both decoding kernels read. */
#ifndef QB_RELAY_GPU_TABLES_H
#define QB_RELAY_GPU_TABLES_H

#include "relay/gpu/plan.h"

/* Adds these tables to the plan. qb_positions in plan.h explains positions.
 *   PRIORS       each position's prior, packed as qb_positions says
 *   SCALES       a word with the scale for each of a leg's first QB_SCALE_STEPS iterations
 *   DETECTOR_OFFSET  the model's, as packed bits
 *   VARIABLES    each position's variable in the model, or QB_NONE
 *   WEIGHTS      each position's weight
 *   CLASSES      each position's logical class
 *   OBSERVABLES  each variable's list of observables, which begins where OBSERVABLE_STARTS says.
 *                These two exist only if there are too many observables for a class to hold. */
qb_status qb_add_variable_tables(qb_plan *plan, const qb_problem *problem);

/* The table GAMMAS has a row for each leg, which is laid out like PRIORS and takes qb_leg_bytes.
 * qb_fill_gammas writes the rows of some legs, and skips the positions that have no variable. */
size_t qb_leg_bytes(const qb_plan *plan, const qb_problem *problem);
qb_status qb_fill_gammas(const qb_plan *plan, const qb_problem *problem, size_t first_leg,
                         size_t legs, void *rows);

/* Returns the index of item step * width + k in a packed table, where the items of `packing`
 * consecutive steps with the same k lie side by side. */
static inline size_t qb_packed_place(size_t item, size_t width, size_t packing) {
    const size_t step = item / width;
    return (step / packing * width + item % width) * packing + step % packing;
}

#endif
