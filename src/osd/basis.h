/* Gaussian elimination over GF(2) on a model's check matrix, one column at a time. A row is a
 * detector and a column is a variable. Vectors are packed 64 rows to a word.
 *
 * A column is reduced from its highest row down: while that row is a pivot, the pivot's reduced
 * column is added. The first such row that is not yet a pivot becomes this column's. This never
 * widens the band of rows that a circuit's errors touch, and only a vector's own range of words is
 * stored, so memory follows the band's width and not the square of the detectors.
 *
 * One packed vector for each pivot holds both factors of the elimination. Its bits below the
 * pivot's row are the reduced column, and its bits above mark the pivots whose reduced columns were
 * added to get there. */
#ifndef QB_OSD_BASIS_H
#define QB_OSD_BASIS_H

#include "model/model.h"

#include <stdbool.h>

/* This stands where there is no variable or no row. */
#define QB_OSD_NONE UINT32_MAX

typedef struct qb_pivot {
    /* The index in the pool at which the vector's word 0 would lie, if the words before
     * `first_word` were stored. It may wrap around below 0. */
    size_t word_zero;
    uint32_t first_word, last_word;
    /* The variable whose column made this pivot, or QB_OSD_NONE if the row is not a pivot. */
    uint32_t variable;
} qb_pivot;

/* A vector on its way through the reduction. Words outside its range are zero. */
typedef struct qb_remainder {
    uint64_t *words;
    uint32_t first_word, last_word;
    /* The highest row that the pivots could not clear, or QB_OSD_NONE if the vector is in their
     * span. */
    uint32_t row;
} qb_remainder;

typedef struct qb_basis {
    const qb_model *model;
    qb_pivot *pivots; /* An entry for each row. */
    uint32_t *rows;   /* The pivots' rows, in the order in which they were found. */
    size_t rank;
    /* The words of all the pivots' vectors. */
    QB_VECTOR(uint64_t) pool;
    /* The column that is being offered, and the vector that the basis is to explain. */
    qb_remainder column, target;
} qb_basis;

/* A slab is 128 bits. Each is the value of a separate linear map to GF(2), so one pass over the
 * basis computes 128 such maps together. */
typedef uint64_t qb_slab __attribute__((vector_size(16)));
enum { QB_SLAB_BITS = 8 * sizeof(qb_slab) };

/* The basis must start as {0}. The pool is not in the arena, so the caller must free()
 * pool.items. */
qb_status qb_basis_init(qb_basis *basis, const qb_model *model, qb_arena *arena);
void qb_basis_clear(qb_basis *basis);

/* Sets the target to the packed syndrome plus the given variables' columns, and reduces it as far
 * as the present pivots allow. */
void qb_basis_aim(qb_basis *basis, const uint8_t *syndrome, const uint32_t *variables,
                  size_t count);

static inline bool qb_basis_spans_target(const qb_basis *basis) {
    return basis->target.row == QB_OSD_NONE;
}

/* Adds the variable's column to the basis if it is independent of those already there. The caller
 * can tell which happened from the rank. */
qb_status qb_basis_offer(qb_basis *basis, uint32_t variable);

/* Lists in `rows` the pivots whose variables' columns sum to the target, and returns their number.
 * The basis must span the target, and the target is overwritten. */
size_t qb_basis_express(qb_basis *basis, uint32_t *rows);

/* Extends a linear map from the basis to all vectors. On entry, values[row] is the map's value on
 * the column of the row's variable if the row is a pivot, and otherwise on the row's unit vector.
 * On return, it is the value on the unit vector for every row. */
void qb_basis_extend(const qb_basis *basis, qb_slab *values);

/* Returns the value on a variable's column of a map that qb_basis_extend has completed. */
static inline qb_slab qb_column_value(const qb_model *model, const qb_slab *values,
                                      uint32_t variable) {
    qb_slab sum = {0};
    for (uint32_t k = model->checks.starts[variable]; k < model->checks.starts[variable + 1]; k++)
        sum ^= values[model->checks.items[k]];
    return sum;
}

#endif
