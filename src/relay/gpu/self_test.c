#include "relay/gpu/self_test.h"

#include "relay/gpu/test_batch.h"

/* The work is in edge updates, and bounds the reference's time on all but huge models. */
enum { SHOTS = 3, LATER_LEGS = 2, MOST_ITERATIONS = 4, WORK = 20000000 };

static qb_status compare(qb_engine *engine, const qb_problem *problem, qb_engine **reference,
                         qb_arena *arena) {
    uint8_t *shots;
    qb_batch actual, expected;
    QB_TRY(qb_trial_shots(problem->model, SHOTS, arena, &shots));
    QB_TRY(qb_trial_batch(problem, shots, SHOTS, true, arena, &expected));
    QB_TRY(qb_reference_backend.create(problem, reference));
    QB_TRY((*reference)->decode(*reference, &expected));
    /* Only a batch that is not in full can take the direct path. */
    for (int in_full = 1; in_full >= 0; in_full--) {
        QB_TRY(qb_trial_batch(problem, shots, SHOTS, in_full, arena, &actual));
        QB_TRY(engine->decode(engine, &actual));
        const char *difference = qb_trial_difference(&actual, &expected);
        QB_REQUIRE(
            !difference, QB_ERROR_DEVICE,
            "%s failed a known-answer test: the result `%s` is not the reference's. Update its "
            "driver or use another backend, and please report this",
            engine->device, difference);
    }
    return QB_OK;
}

qb_status qb_self_test(qb_engine *engine, const qb_problem *problem) {
    const size_t affordable = WORK / (SHOTS * (LATER_LEGS + 1) * (problem->model->num_edges + 1));
    const qb_problem brief =
        qb_problem_cut_short(problem, LATER_LEGS, qb_max(2, qb_min(affordable, MOST_ITERATIONS)));
    qb_arena arena = {0};
    qb_engine *reference = NULL;
    const qb_status status = compare(engine, &brief, &reference, &arena);
    if (reference)
        reference->destroy(reference);
    qb_arena_free(&arena);
    return status;
}
