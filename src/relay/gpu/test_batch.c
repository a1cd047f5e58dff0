#include "relay/gpu/test_batch.h"

#include "relay/stage.h"
#include "sample/sampler.h"
#include "stage/call.h"
#include "stage/prior_rows.h"
#include "stage/results.h"

#include <math.h>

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

typedef struct test_stage {
    qb_stage stage;
    qb_stage *relay;
} test_stage;

/* Gives each shot the model's LLRs, times random factors that follow from its events alone. A third
 * of the shots rule most variables out. */
static qb_status decode_with_made_up_priors(qb_stage *stage, const qb_batch *batch) {
    const qb_model *model = stage->model;
    const double ruled_out = log(qb_odds_against(0));
    qb_batch own = *batch;
    own.prior_layout = qb_prior_layout_for(model->num_variables, stage->precision);
    QB_TRY(qb_batch_take_priors(&own));
    for (size_t shot = 0; shot < batch->num_shots; shot++) {
        uint32_t *row = (uint32_t *)own.priors.host + shot * own.prior_layout.words;
        uint64_t key = 0;
        for (size_t k = 0; k < qb_event_bytes(model); k++)
            key = qb_random_at(key, qb_batch_events(batch, model, shot)[k]);
        row[QB_PRIORS_STEP_BITS] = QB_USUAL_STEP_BITS - key % 2;
        for (size_t v = 0; v < model->num_variables; v++)
            qb_set_own_llr(row, own.prior_layout, stage->precision, v,
                           key % 3 == 0 && v % 4 != key % 4
                               ? ruled_out
                               : model->llrs[v] * (double)(qb_random_at(key, v) % 64 + 64) / 128);
    }
    return qb_stage_decode(((test_stage *)stage)->relay, &own);
}

static qb_status decode(const qb_test_batch *batch, qb_pipeline *pipeline, qb_relay_engine *engine,
                        qb_arena *arena) {
    qb_stage *relay;
    QB_TRY(qb_relay_stage(engine, batch->problem, arena, &relay));
    test_stage with_priors = {*relay, relay};
    with_priors.stage.decode = decode_with_made_up_priors;
    return qb_run_call(
        pipeline, &(qb_call){batch->problem->settings.has_shot_priors ? &with_priors.stage : relay,
                             QB_ON_HOST, batch->shots, batch->num_shots, batch->results});
}

qb_status qb_test_batch_decode(const qb_test_batch *batch, qb_pipeline *pipeline,
                               qb_relay_engine *engine) {
    qb_arena arena = {0};
    /* A kernel may be tested in the middle of a user's call, whose shots these are not. */
    qb_progress own = {qb_progress_current(), .hides_shots = true};
    qb_progress_enter(&own);
    const qb_status status = decode(batch, pipeline, engine, &arena);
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
