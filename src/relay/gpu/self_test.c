#include "relay/gpu/self_test.h"

#include "device/build.h"
#include "relay/gpu/test_batch.h"
#include "relay/reference.h"

#include <stdio.h>

/* The work is in edge updates, and bounds the reference's time on all but huge models. */
enum { SHOTS = 9, LATER_LEGS = 2, MOST_ITERATIONS = 4, WORK = 40000000 };

/* So few groups run that both lanes of each get a shot, and then take further ones. */
enum { GROUPS = 2 };

/* Together the trials take each path through a kernel and through the host's code for it. */
static const struct trial {
    size_t shots;
    bool per_error_fields;
    bool ends_launches_early;
} TRIALS[] = {{SHOTS, true, false},
              {SHOTS, true, true},
              {SHOTS, false, false},
              /* Zero-copy needs a lane for each shot, and floating point has one lane. */
              {2 * GROUPS, false, false},
              {GROUPS, false, false}};

/* A few iterations seldom solve a sampled shot, so every third shot has one error alone. Those
 * reach the code that weighs solutions and ends a shot early. */
static qb_status make_shots(const qb_model *model, qb_arena *arena, uint8_t **shots) {
    const size_t bytes = qb_event_bytes(model);
    QB_TRY(qb_test_shots(model, SHOTS, arena, shots));
    for (size_t shot = 0; shot < SHOTS && model->num_variables; shot += 3) {
        memcpy(*shots + shot * bytes, model->detector_offset, bytes);
        qb_flip_listed(model->checks, qb_mix(shot) % model->num_variables, *shots + shot * bytes);
    }
    return QB_OK;
}

static qb_status decode_by_reference(qb_test_batch *batch, qb_arena *arena) {
    qb_relay_engine *reference;
    qb_pipeline *pipeline;
    QB_TRY(qb_test_batch_take_results(batch, true, arena));
    QB_TRY(qb_reference_engine(batch->problem, NULL, arena, &reference));
    QB_TRY(qb_pipeline_create(NULL, 1, arena, &pipeline));
    return qb_test_batch_decode(batch, pipeline, reference);
}

static qb_status compare(qb_loaded_kernel *loaded, const qb_problem *problem, qb_arena *arena) {
    const size_t usual_budget = loaded->budget;
    uint8_t *shots;
    qb_pipeline *pipeline;
    QB_TRY(make_shots(problem->model, arena, &shots));
    qb_test_batch expected = {problem, shots, SHOTS};
    QB_TRY(decode_by_reference(&expected, arena));
    QB_TRY(qb_pipeline_create(loaded->device, 1, arena, &pipeline));
    for (const struct trial *trial = TRIALS; trial < TRIALS + QB_COUNT_OF(TRIALS); trial++) {
        qb_test_batch actual = {problem, shots, trial->shots};
        loaded->budget = trial->ends_launches_early ? 1 : usual_budget;
        QB_TRY(qb_test_batch_take_results(&actual, trial->per_error_fields, arena));
        QB_TRY(qb_test_batch_decode(&actual, pipeline, &loaded->engine));
        const char *field = qb_test_batch_difference(&actual, &expected);
        if (field) {
            char difference[64];
            snprintf(difference, sizeof difference, "the result `%s` is not the reference's",
                     field);
            return qb_fail_known_answer_test(loaded->device, difference);
        }
    }
    return QB_OK;
}

qb_status qb_self_test(qb_loaded_kernel *loaded, const qb_problem *problem) {
    const size_t affordable = WORK / (SHOTS * (LATER_LEGS + 1) * (problem->model->num_edges + 1));
    const qb_problem brief =
        qb_problem_cut_short(problem, LATER_LEGS, qb_max(2, qb_min(affordable, MOST_ITERATIONS)));
    qb_arena arena = {0};
    const size_t groups = loaded->groups, budget = loaded->budget;
    loaded->groups = qb_min(groups, GROUPS);
    const qb_status status = compare(loaded, &brief, &arena);
    loaded->groups = groups;
    loaded->budget = budget;
    qb_arena_free(&arena);
    return status;
}
