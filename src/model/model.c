#include "model/model.h"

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
