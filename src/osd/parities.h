/* Sparse elimination over GF(2), for a set of detectors and variables that grows. Its cost follows
 * the entries that it touches, and clusters that meet need no work to join their eliminations.
 *
 * It tracks what the variables cannot do. A *parity* is a set of detectors of which every variable
 * so far flips an even number, and the syndrome is in the variables' span exactly if it too is even
 * on every parity. A new detector is a parity by itself, and gives that parity its number. A new
 * variable that is odd on some parities is independent of the others: one of those parities retires
 * as its *pivot*, and is added to the rest to make them even. */
#ifndef QB_OSD_PARITIES_H
#define QB_OSD_PARITIES_H

#include "model/model.h"

#include <stdbool.h>

/* A set of numbers in the pool. Adding another set only appends it, so until the set is settled a
 * number is a member if it is listed an odd number of times. */
typedef struct qb_xor_set {
    size_t at;
    uint32_t count, capacity : 31, is_settled : 1;
} qb_xor_set;

/* An independent variable, and the parity that it retired. */
typedef struct qb_step {
    uint32_t variable, pivot;
} qb_step;

typedef struct qb_parities {
    const qb_model *model;
    qb_xor_set *parities_of;  /* Per detector, the parities that hold it and have not retired. */
    qb_xor_set *detectors_of; /* Per parity. */
    bool *is_odd;             /* Per parity, whether the syndrome is odd on it. */
    uint8_t *marks;           /* Per detector or parity, and all zero between calls. */
    QB_VECTOR(uint32_t) pool, column;
    qb_step *steps;
    size_t rank;
    /* Per detector, a bit for each of 64 vectors that qb_parities_express is to explain. */
    uint64_t *targets;
} qb_parities;

/* It must start as {0}. */
qb_status qb_parities_init(qb_parities *parities, const qb_model *model, qb_arena *arena);
void qb_parities_free(qb_parities *parities);

static inline void qb_parities_clear(qb_parities *parities) {
    parities->pool.count = parities->rank = 0;
}

qb_status qb_parities_add_detector(qb_parities *parities, uint32_t detector, bool fired);

/* Adds a step if the variable, whose detectors must have been added, is independent of those
 * before it. `odd_parities` is a count of parities that the syndrome is odd on, to keep current. */
qb_status qb_parities_offer(qb_parities *parities, uint32_t variable, uint32_t *odd_parities);

/* Adds a variable's column to those of the targets that `which` marks. */
static inline void qb_parities_aim(const qb_parities *parities, uint32_t variable, uint64_t which) {
    const qb_lists checks = parities->model->checks;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
        parities->targets[checks.items[k]] ^= which;
}

/* Returns the targets whose expression has this step's variable, and removes the variable from
 * them. Calling it on a cluster's steps from the last to the first leaves the targets zero, if they
 * were in the span. */
static inline uint64_t qb_parities_express(const qb_parities *parities, qb_step step) {
    const qb_xor_set pivot = parities->detectors_of[step.pivot];
    uint64_t which = 0;
    for (size_t k = 0; k < pivot.count; k++)
        which ^= parities->targets[parities->pool.items[pivot.at + k]];
    if (which)
        qb_parities_aim(parities, step.variable, which);
    return which;
}

#endif
