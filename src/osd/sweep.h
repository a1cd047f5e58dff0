/* The combination sweep of OSD-CS (Roffe et al., arXiv:2005.07016): of the variables outside the
 * basis, it tries flipping each one, and each pair among the first few. */
#ifndef QB_OSD_SWEEP_H
#define QB_OSD_SWEEP_H

#include "osd/basis.h"
#include "stage/batch.h"

/* A candidate flips one or two variables outside the basis, along with the basis's variables that
 * keep the syndrome explained. */
typedef struct qb_candidate {
    int64_t change; /* The change in the solution's weight, over the pivots weighed so far. */
    uint32_t variables[2], count;
} qb_candidate;

typedef struct qb_sweep {
    qb_slab *values; /* A linear map's value on each row, as qb_basis_extend leaves it. */
    bool *in_solution;
    int64_t (*changes)[256];
    qb_candidate *candidates;
    size_t order;
    const uint32_t *priors; /* The present shot's own row of priors, or NULL. */
} qb_sweep;

qb_status qb_sweep_init(qb_sweep *sweep, const qb_model *model, size_t order, qb_arena *arena);

/* Completes the basis by offering it `variables` from `first` up to `end`. Those that it does not
 * take are moved to the front of the array, after the `count` that are there already, and `count`
 * grows to include them. */
qb_status qb_sweep_complete(const qb_sweep *sweep, qb_basis *basis, uint32_t *variables,
                            size_t first, size_t end, size_t *count);

/* Returns the candidate that lightens the solution most, the earliest on a tie. If none lightens
 * it, the result has no variables. The first `solution_rows` entries of `rows` are the solution's
 * pivots, and the array must have room for all the basis's pivots. */
qb_status qb_sweep_choose(const qb_sweep *sweep, const qb_basis *basis, const uint32_t *outside,
                          size_t num_outside, uint32_t *rows, size_t solution_rows,
                          qb_candidate *best);

#endif
