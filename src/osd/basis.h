/* Gaussian elimination over GF(2) on a model's columns, taken one at a time.
 *
 * A column is reduced from its highest row down, until that row is no pivot yet. This never widens
 * the band of rows that a circuit's errors touch, and only a vector's own range of words is stored,
 * so memory follows the band's width and not the square of the detectors.
 *
 * One packed vector holds both factors: below its pivot the reduced column, and above it the pivots
 * whose columns were added to get there. */
#ifndef QB_OSD_BASIS_H
#define QB_OSD_BASIS_H

#include "model/model.h"

#include <stdbool.h>

/* In place of a variable or a row. */
#define QB_OSD_NONE UINT32_MAX

typedef struct qb_pivot {
    size_t word_zero; /* Where the vector's word 0 would lie in the pool. It may wrap around. */
    uint32_t first_word, last_word;
    uint32_t variable; /* QB_OSD_NONE if the row is no pivot. */
} qb_pivot;

/* A vector on its way through the reduction. Words outside its range are zero. */
typedef struct qb_remainder {
    uint64_t *words;
    uint32_t first_word, last_word;
    uint32_t row; /* The highest that is left, or QB_OSD_NONE once the vector is in the span. */
} qb_remainder;

typedef struct qb_basis {
    const qb_model *model;
    qb_pivot *pivots; /* Per row. */
    uint32_t *rows;   /* The pivots, in the order of their making. */
    size_t rank;
    QB_VECTOR(uint64_t) pool;
    qb_remainder column, target;
} qb_basis;

/* A bit for each of 128 questions that one pass over the basis answers together. */
typedef uint64_t qb_slab __attribute__((vector_size(16)));
enum { QB_SLAB_BITS = 8 * sizeof(qb_slab) };

/* The basis starts as {0}. free() the pool's items. */
qb_status qb_basis_init(qb_basis *basis, const qb_model *model, qb_arena *arena);
void qb_basis_clear(qb_basis *basis);

/* Makes the target the packed syndrome plus the given variables' columns. */
void qb_basis_aim(qb_basis *basis, const uint8_t *syndrome, const uint32_t *variables,
                  size_t count);

static inline bool qb_basis_spans_target(const qb_basis *basis) {
    return basis->target.row == QB_OSD_NONE;
}

/* The rank grows if the variable's column is independent. */
qb_status qb_basis_offer(qb_basis *basis, uint32_t variable);

/* Lists the pivots whose variables' columns sum to a spanned target, and returns their number. This
 * uses the target up. */
size_t qb_basis_express(qb_basis *basis, uint32_t *rows);

/* Takes a value per row: for a pivot that of its variable's column, and for another row that of the
 * row alone. Leaves the value of each row alone, under the linear map that these define. */
void qb_basis_extend(const qb_basis *basis, qb_slab *values);

/* That map's value for a variable's column. */
static inline qb_slab qb_column_value(const qb_model *model, const qb_slab *values,
                                      uint32_t variable) {
    qb_slab sum = {0};
    for (uint32_t k = model->checks.starts[variable]; k < model->checks.starts[variable + 1]; k++)
        sum ^= values[model->checks.items[k]];
    return sum;
}

#endif
