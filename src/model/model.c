#include "model/model.h"

#include "base/progress.h"

#include "model/llr.h"

#include <math.h>

qb_model *qb_model_retain(const qb_model *model) {
    qb_model *shared = (qb_model *)model;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void qb_model_free(qb_model *model) {
    if (model && atomic_fetch_sub(&model->references, 1) == 1)
        qb_arena_free(&model->arena);
}

size_t qb_model_num_detectors(const qb_model *model) {
    return model ? model->num_detectors : 0;
}

size_t qb_model_num_observables(const qb_model *model) {
    return model ? model->num_observables : 0;
}

size_t qb_model_num_errors(const qb_model *model) {
    return model ? model->num_errors : 0;
}

size_t qb_model_num_variables(const qb_model *model) {
    return model ? model->num_variables : 0;
}

size_t qb_model_num_edges(const qb_model *model) {
    return model ? model->num_edges : 0;
}

double qb_error_llr(double probability) {
    if (probability == 0 || probability == 1)
        return probability == 0 ? INFINITY : -INFINITY;
    const double p = fmax(probability, QB_SMALLEST_PROBABILITY);
    return log((1 - p) / p);
}

bool qb_has_nearly_impossible_errors(const qb_model *model) {
    enum { NEARLY_IMPOSSIBLE_LLR = 670 };
    for (size_t v = 0; v < model->num_variables; v++)
        if (model->llrs[v] > NEARLY_IMPOSSIBLE_LLR)
            return true;
    return false;
}

qb_status qb_list_variables_of_detectors(const qb_model *model, qb_arena *arena, qb_lists *lists) {
    const qb_lists checks = model->checks;
    qb_arena *scratch;
    uint32_t *filled;
    lists->starts = model->check_edges.starts;
    QB_TAKE(arena, lists->items, model->num_edges);
    QB_TRY(qb_arena_nest(arena, &scratch));
    QB_TAKE(scratch, filled, model->num_detectors);
    for (uint32_t variable = 0; variable < model->num_variables; variable++) {
        QB_TRY(qb_poll_at(variable));
        for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
            lists->items[lists->starts[checks.items[k]] + filled[checks.items[k]]++] = variable;
    }
    qb_arena_free(scratch);
    return QB_OK;
}

static void free_held(void *holder) {
    qb_model_free(*(qb_model **)holder);
}

qb_status qb_model_holder(qb_arena *arena, qb_model ***holder) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the item is a pointer.
    QB_TAKE(arena, *holder, 1);
    return qb_arena_defer(arena, free_held, *holder);
}

qb_faults qb_faults_of(const qb_model *model) {
    double faults = 0, weight = 0;
    for (size_t v = 0; v < model->num_variables; v++) {
        const double probability = 1 / (1 + exp(model->llrs[v]));
        faults += probability;
        weight += probability * model->llrs[v];
    }
    for (size_t k = 0; k < model->num_heralded; k++) {
        const qb_heralded_error *error = &model->heralded[k];
        faults += error->probability;
        if (error->prior > 0 && error->prior < 1)
            weight += error->probability * fabs(qb_error_llr(error->prior));
    }
    return (qb_faults){faults, faults > 0 ? weight / faults : 0};
}
