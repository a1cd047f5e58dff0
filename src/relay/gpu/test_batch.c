#include "relay/gpu/test_batch.h"

#include "sample/sampler.h"

qb_status qb_trial_shots(const qb_model *model, size_t count, qb_arena *arena, uint8_t **shots) {
    const size_t bytes = qb_bytes_for(model->num_detectors);
    qb_sampler sampler;
    QB_TAKE(arena, *shots, count * bytes);
    QB_TRY(qb_sampler_init(&sampler, model, 1, arena));
    qb_sampler_fill(&sampler, 0, 0, count, *shots, NULL);
    for (size_t shot = 0; model->num_variables && shot < count; shot++)
        qb_flip_listed(model->checks, qb_mix(shot + 1) % model->num_variables,
                       *shots + shot * bytes);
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
    QB_TAKE(arena, results->gap, count);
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
    COMPARE(gap, 1);
    return NULL;
}
