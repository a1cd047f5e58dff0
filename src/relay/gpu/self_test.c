#include "relay/gpu/self_test.h"

#include "device/build.h"
#include "relay/gpu/test_batch.h"
#include "relay/reference.h"

#include <stdio.h>

/* The work is in edge updates, and bounds the reference's time on all but huge models. */
enum { SHOTS = 3, LATER_LEGS = 2, MOST_ITERATIONS = 4, WORK = 20000000 };

static qb_status decode_by_reference(qb_test_batch *batch, qb_arena *arena) {
    qb_relay_engine *reference;
    qb_pipeline *pipeline;
    QB_TRY(qb_test_batch_take_results(batch, true, arena));
    QB_TRY(qb_reference_engine(batch->problem, NULL, arena, &reference));
    QB_TRY(qb_pipeline_create(NULL, 1, arena, &pipeline));
    return qb_test_batch_decode(batch, pipeline, reference);
}

static qb_status compare(qb_relay_engine *engine, const qb_problem *problem, qb_device *device,
                         qb_arena *arena) {
    uint8_t *shots;
    qb_pipeline *pipeline;
    QB_TRY(qb_test_shots(problem->model, SHOTS, arena, &shots));
    qb_test_batch expected = {problem, shots, SHOTS}, actual = expected;
    QB_TRY(decode_by_reference(&expected, arena));
    QB_TRY(qb_pipeline_create(device, 1, arena, &pipeline));
    /* Only a batch without the per-error fields can take the zero-copy path. */
    for (int per_error_fields = 1; per_error_fields >= 0; per_error_fields--) {
        QB_TRY(qb_test_batch_take_results(&actual, per_error_fields, arena));
        QB_TRY(qb_test_batch_decode(&actual, pipeline, engine));
        const char *field = qb_test_batch_difference(&actual, &expected);
        if (field) {
            char difference[64];
            snprintf(difference, sizeof difference, "the result `%s` is not the reference's",
                     field);
            return qb_fail_known_answer_test(device, difference);
        }
    }
    return QB_OK;
}

qb_status qb_self_test(qb_relay_engine *engine, const qb_problem *problem, qb_device *device) {
    const size_t affordable = WORK / (SHOTS * (LATER_LEGS + 1) * (problem->model->num_edges + 1));
    const qb_problem brief =
        qb_problem_cut_short(problem, LATER_LEGS, qb_max(2, qb_min(affordable, MOST_ITERATIONS)));
    qb_arena arena = {0};
    const qb_status status = compare(engine, &brief, device, &arena);
    qb_arena_free(&arena);
    return status;
}
