/* Correlated decoding reports each shot as done once, however many passes and stages it takes. A
 * callback never sees more than the batch's shots, so these tests read the count behind it. */
#include "cmocka_support.h"

#include "api/stages.h"
#include "base/progress.h"
#include "stage/call.h"

enum { SHOTS = 256 };

/* The last error has a part that happens only in a pair, so the whole model is the last resort. */
static const char DEM[] = "error(0.1) D0 L0\nerror(0.1) D2\nerror(0.1) D0 D2 L0\n"
                          "error(0.1) D0 D1\nerror(0.1) D2 D3\nerror(0.1) D0 D1 D2 D3\n"
                          "error(0.1) D1\nerror(0.1) D3\nerror(0.1) D1 D3\n"
                          "error(0.1) D1 D4 D5\nerror(0.1) D0 D1 D3 L0";

static int go_on(void *context, size_t shots_done) {
    (void)context, (void)shots_done;
    return 0;
}

static void assert_each_shot_counts_once(const char *backend, const char *min_nconv) {
    const char *const settings[][2] = {{"algorithm", "correlated"}, {"backend", backend},
                                       {"min_nconv", min_nconv},    {"max_passes", "5"},
                                       {"num_sets", "1"},           {"pre_iter", "3"},
                                       {"set_max_iter", "3"},       {"threads", "2"}};
    qb_model *model;
    qb_options *options;
    qb_recipe recipe;
    qb_stages stages;
    qb_arena arena = {0};
    assert_ok(qb_model_from_dem(DEM, strlen(DEM), &model));
    assert_ok(qb_options_create(&options));
    for (size_t k = 0; k < sizeof settings / sizeof *settings; k++)
        assert_ok(qb_options_set(options, settings[k][0], settings[k][1]));
    assert_ok(qb_options_resolve(options, &recipe));
    assert_ok(qb_stages_init(&stages, model, &recipe, &arena));

    /* These are all the model's patterns of events. No errors can cause half of them. */
    uint8_t shots[SHOTS], converged[SHOTS];
    for (size_t k = 0; k < SHOTS; k++)
        shots[k] = k % 64;
    const qb_call call = {stages.whole, QB_ON_HOST, shots, SHOTS, {.converged = converged}};
    qb_progress progress = qb_progress_of_call(go_on, NULL, SHOTS);
    qb_progress *former = qb_progress_enter(&progress);
    const qb_status status = qb_run_call(stages.pipeline, &call);
    qb_progress_enter(former);
    assert_ok(status);
    assert_int_equal(progress.shots_done, SHOTS);
    assert_true(converged[0] && !converged[0x10]);
    qb_arena_free(&arena);
    qb_options_free(options);
    qb_model_free(model);
}

TEST(shots_that_settle_at_once) {
    assert_each_shot_counts_once("reference", "1");
    assert_each_shot_counts_once("cpu", "1");
}

TEST(shots_that_settle_later) {
    assert_each_shot_counts_once("cpu", "2");
}

TEST(shots_that_run_out_of_passes) {
    assert_each_shot_counts_once("cpu", "4");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(shots_that_settle_at_once),
                                       cmocka_unit_test(shots_that_settle_later),
                                       cmocka_unit_test(shots_that_run_out_of_passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
