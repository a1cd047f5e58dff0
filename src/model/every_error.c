/* Builds a model again, with a variable for every symptom that has a detector. */
#include "model/builder.h"

typedef struct original {
    const qb_model *model;
    const uint32_t *cases; /* For each error, 0 or its place among the heralded ones plus 1. */
} original;

static qb_status add_targets(qb_builder *builder, qb_lists lists, size_t row, uint32_t flag) {
    for (uint32_t k = lists.starts[row]; k < lists.starts[row + 1]; k++)
        QB_TRY(qb_builder_add_target(builder, lists.items[k] | flag));
    return QB_OK;
}

static qb_status add_errors(const void *source, qb_builder *builder) {
    const qb_model *model = ((const original *)source)->model;
    const uint32_t *cases = ((const original *)source)->cases;
    for (size_t error = 0; error < model->num_errors; error++) {
        const qb_heralded_error *heralded =
            cases[error] ? &model->heralded[cases[error] - 1] : NULL;
        if (heralded)
            QB_TRY(qb_builder_add_target(builder, heralded->herald));
        QB_TRY(add_targets(builder, model->checks, model->error_symptoms[error], 0));
        QB_TRY(add_targets(builder, model->observables, model->error_symptoms[error],
                           QB_OBSERVABLE_TARGET));
        QB_TRY(heralded
                   ? qb_builder_end_heralded_error(builder, heralded->probability, heralded->prior)
                   : qb_builder_end_error(builder, model->error_probabilities[error]));
    }
    return QB_OK;
}

qb_status qb_model_with_every_error(const qb_model *model, qb_model **copy) {
    qb_arena arena = {0};
    uint32_t *cases;
    QB_TAKE(&arena, cases, model->num_errors);
    for (uint32_t k = 0; k < model->num_heralded; k++)
        cases[model->heralded[k].error] = k + 1;
    /* The original has passed the limit on targets, so they need no counting. */
    const qb_model_size size = {model->num_detectors, model->num_observables, model->num_errors,
                                .keeps_impossible_errors = true};
    const qb_status status = qb_build_model(size, add_errors, &(original){model, cases}, copy);
    qb_arena_free(&arena);
    return status;
}
