#include "gpu/trial.h"

#include <math.h>

static void add_error(const qb_model *model, size_t variable, uint8_t *shot) {
    for (uint32_t k = model->checks.starts[variable]; k < model->checks.starts[variable + 1]; k++)
        qb_flip_bit(shot, model->checks.items[k]);
}

qb_status qb_trial_shots(const qb_model *model, size_t count, size_t distinct, qb_arena *arena,
                         uint8_t **shots) {
    const size_t bytes = qb_bytes_for(model->num_detectors), variables = model->num_variables;
    uint64_t *thresholds;
    QB_TAKE(arena, thresholds, variables);
    QB_TAKE(arena, *shots, count * bytes);
    for (size_t v = 0; v < variables; v++)
        thresholds[v] = (uint64_t)(0x1p64 / (1 + exp(model->llrs[v])));
    for (size_t index = 0; index < count; index++) {
        uint8_t *shot = *shots + index * bytes;
        memcpy(shot, index < distinct ? model->detector_offset : shot - distinct * bytes, bytes);
        if (index >= distinct || !variables)
            continue;
        const uint64_t key = qb_mix(index + 1);
        const size_t certain = key % variables;
        for (size_t v = 0; v < variables; v++)
            if (v == certain || qb_random_at(key, v) < thresholds[v])
                add_error(model, v, shot);
    }
    return QB_OK;
}

qb_status qb_trial_batch(const qb_problem *problem, const uint8_t *shots, size_t count,
                         bool in_full, qb_arena *arena, qb_batch *batch) {
    const qb_model *model = problem->model;
    *batch = (qb_batch){problem, shots, count, qb_bytes_for(model->num_detectors)};
    qb_results *results = &batch->results;
    QB_TAKE(arena, results->observables, count * qb_bytes_for(model->num_observables));
    QB_TAKE(arena, results->converged, count);
    QB_TAKE(arena, results->iterations, count);
    QB_TAKE(arena, results->legs, count);
    QB_TAKE(arena, results->solutions, count);
    QB_TAKE(arena, results->weight, count);
    if (in_full) {
        QB_TAKE(arena, results->errors, count * qb_bytes_for(model->num_errors));
        QB_TAKE(arena, results->posteriors, count * model->num_errors);
    }
    return QB_OK;
}

const char *qb_trial_difference(const qb_batch *first, const qb_batch *second) {
    const qb_model *model = first->problem->model;
#define COMPARE(name, per_shot)                                                                    \
    if (first->results.name &&                                                                     \
        memcmp(first->results.name, second->results.name,                                          \
               first->num_shots * (per_shot) * sizeof *first->results.name) != 0)                  \
    return #name
    COMPARE(posteriors, model->num_errors);
    COMPARE(errors, qb_bytes_for(model->num_errors));
    COMPARE(observables, qb_bytes_for(model->num_observables));
    COMPARE(converged, 1);
    COMPARE(iterations, 1);
    COMPARE(legs, 1);
    COMPARE(solutions, 1);
    COMPARE(weight, 1);
    return NULL;
}
