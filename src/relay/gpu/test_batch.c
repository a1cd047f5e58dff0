#include "relay/gpu/test_batch.h"

#include "sample/sampler.h"
#include "stage/host_results.h"
#include "stage/results.h"

qb_status qb_test_shots(const qb_model *model, size_t count, qb_arena *arena, uint8_t **shots) {
    const size_t bytes = qb_event_bytes(model);
    QB_TAKE(arena, *shots, count * bytes);
    QB_TRY(qb_sample_boosted(model, 1, 0, 0, count, *shots, NULL));
    for (size_t shot = 0; model->num_variables && shot < count; shot++)
        qb_flip_listed(model->checks, qb_mix(shot + 1) % model->num_variables,
                       *shots + shot * bytes);
    return QB_OK;
}

qb_status qb_test_batch_take_results(qb_test_batch *batch, bool per_error_fields, qb_arena *arena) {
    batch->results = (qb_results){0};
    for (const qb_field *field = QB_FIELDS; field < QB_FIELDS + QB_NUM_FIELDS; field++) {
        if (field->extent == QB_PER_ERROR && !per_error_fields)
            continue;
        char *array;
        QB_TAKE(arena, array, batch->num_shots * qb_field_bytes(field, batch->problem->model));
        qb_field_set_array(field, &batch->results, array);
    }
    return QB_OK;
}

qb_status qb_test_batch_decode(const qb_test_batch *batch, qb_pipeline *pipeline,
                               qb_relay_engine *engine) {
    qb_arena arena = {0};
    qb_stage *stage;
    /* A kernel may be tested in the middle of a user's call, whose shots these are not. */
    qb_progress own = {qb_progress_current(), .hides_shots = true};
    qb_progress_enter(&own);
    qb_status status = qb_relay_stage(engine, batch->problem, &arena, &stage);
    if (status == QB_OK)
        status =
            qb_decode_host_arrays(pipeline, stage, batch->shots, batch->num_shots, &batch->results);
    qb_progress_enter(own.outer);
    qb_arena_free(&arena);
    return status;
}

const char *qb_test_batch_difference(const qb_test_batch *actual, const qb_test_batch *expected) {
    for (const qb_field *field = QB_FIELDS; field < QB_FIELDS + QB_NUM_FIELDS; field++) {
        const void *array = qb_field_array(field, &actual->results);
        if (array && memcmp(array, qb_field_array(field, &expected->results),
                            actual->num_shots * qb_field_bytes(field, actual->problem->model)) != 0)
            return field->name;
    }
    return NULL;
}
