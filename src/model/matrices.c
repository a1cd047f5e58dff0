/* Builds a model from a check matrix, an observables matrix and a prior for each column. */
#include "model/builder.h"

typedef struct matrices {
    const qb_sparse_matrix *checks, *observables;
    const double *priors;
} matrices;

static size_t count_entries(const qb_sparse_matrix *matrix) {
    return matrix && matrix->columns ? matrix->column_starts[matrix->columns] : 0;
}

static qb_status check_structure(const qb_sparse_matrix *matrix, const char *name) {
    QB_REQUIRE(matrix->columns <= QB_MAX_ERRORS, QB_ERROR_LIMIT,
               "%s has %zu columns, but the limit is %d errors", name, matrix->columns,
               QB_MAX_ERRORS);
    QB_REQUIRE(matrix->column_starts || !matrix->columns, QB_ERROR_INVALID,
               "%s: column_starts is NULL", name);
    for (size_t column = 0; column < matrix->columns; column++)
        QB_REQUIRE(matrix->column_starts[column] <= matrix->column_starts[column + 1],
                   QB_ERROR_INVALID, "%s: column %zu ends before it starts", name, column);
    QB_REQUIRE(count_entries(matrix) <= QB_MAX_TARGETS, QB_ERROR_LIMIT,
               "%s has %zu entries, but the limit is %d", name, count_entries(matrix),
               QB_MAX_TARGETS);
    QB_REQUIRE(matrix->row_indices || !count_entries(matrix), QB_ERROR_INVALID,
               "%s: row_indices is NULL", name);
    return QB_OK;
}

static const char CHECKS[] = "the check matrix", OBSERVABLES[] = "the observables matrix";

static qb_status add_column(qb_builder *builder, const qb_sparse_matrix *matrix, const char *name,
                            size_t column, uint32_t target_flag) {
    for (size_t k = matrix->column_starts[column]; k < matrix->column_starts[column + 1]; k++) {
        const uint32_t row = matrix->row_indices[k];
        QB_REQUIRE(row < matrix->rows, QB_ERROR_INVALID,
                   "%s: column %zu lists row %u, but there are %zu rows", name, column, row,
                   matrix->rows);
        QB_TRY(qb_builder_add_target(builder, row | target_flag));
    }
    return QB_OK;
}

static qb_status add_errors(const void *source, qb_builder *builder) {
    const matrices *given = source;
    for (size_t column = 0; column < given->checks->columns; column++) {
        const double prior = given->priors[column];
        QB_REQUIRE(prior >= 0 && prior <= 1, QB_ERROR_INVALID,
                   "priors[%zu] is %.16g, but a probability lies in [0, 1]", column, prior);
        QB_TRY(add_column(builder, given->checks, CHECKS, column, 0));
        if (given->observables)
            QB_TRY(
                add_column(builder, given->observables, OBSERVABLES, column, QB_OBSERVABLE_TARGET));
        QB_TRY(qb_builder_end_error(builder, prior));
    }
    return QB_OK;
}

qb_status qb_model_from_matrices(const qb_sparse_matrix *checks, const double *priors,
                                 const qb_sparse_matrix *observables, qb_model **model) {
    QB_REQUIRE_ARGUMENT(model);
    *model = NULL;
    QB_REQUIRE_ARGUMENT(checks);
    if (checks->columns)
        QB_REQUIRE_ARGUMENT(priors);
    QB_TRY(check_structure(checks, CHECKS));
    if (observables) {
        QB_REQUIRE(observables->columns == checks->columns, QB_ERROR_INVALID,
                   "%s has %zu columns, but %s has %zu", OBSERVABLES, observables->columns, CHECKS,
                   checks->columns);
        QB_TRY(check_structure(observables, OBSERVABLES));
    }
    const qb_model_size size = {.detectors = checks->rows,
                                .observables = observables ? observables->rows : 0,
                                .errors = checks->columns,
                                .targets = count_entries(checks) + count_entries(observables)};
    return qb_build_model(size, add_errors, &(matrices){checks, observables, priors}, model);
}
