/* The combination sweep of OSD-CS (Roffe et al., arXiv:2005.07016): of the variables outside the
 * basis, it tries flipping each one, and each pair among the first few. */
#ifndef QB_OSD_SWEEP_H
#define QB_OSD_SWEEP_H

#include "osd/basis.h"

typedef struct qb_candidate {
    int64_t change; /* In the solution's weight, as far as it is known. */
    uint32_t variables[2], count;
} qb_candidate;

typedef struct qb_sweep {
    qb_slab *values; /* Per row. */
    bool *in_solution;
    int64_t (*changes)[256];
    qb_candidate *candidates;
    size_t order;
} qb_sweep;

qb_status qb_sweep_init(qb_sweep *sweep, const qb_model *model, size_t order, qb_arena *arena);

/* Offers the basis all of the variables, and overwrites them with those that it did not take. Then
 * `count` is their number. */
qb_status qb_sweep_complete(const qb_sweep *sweep, qb_basis *basis, uint32_t *variables,
                            size_t first, size_t *count);

/* The earliest candidate that lightens the solution most, or one of no variables. `rows` holds the
 * solution's pivots, and has room for all. */
qb_candidate qb_sweep_choose(const qb_sweep *sweep, const qb_basis *basis, const uint32_t *outside,
                             size_t num_outside, uint32_t *rows, size_t solution_rows);

#endif
