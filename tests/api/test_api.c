/* Tests of the public C interface, which use only what the shared library exports. */
#include "cmocka_support.h"

#include <math.h>

static const char REP3[] = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1";

static qb_decoder *decoder_for(const char *dem, const char *option, const char *value) {
    qb_model *model;
    qb_options *options;
    qb_decoder *decoder;
    assert_ok(qb_model_from_dem(dem, strlen(dem), &model));
    assert_ok(qb_options_create(&options));
    assert_ok(qb_options_set(options, "backend", "reference"));
    assert_ok(qb_options_set(options, option, value));
    assert_ok(qb_decoder_create(model, options, &decoder));
    qb_options_free(options);
    qb_model_free(model);
    return decoder;
}

TEST(a_decoder_outlives_its_model_and_options) {
    qb_decoder *decoder = decoder_for(REP3, "algorithm", "bp");
    const uint8_t shots[] = {0x01, 0xfd, 0x03};
    uint8_t predictions[] = {0xff, 0xff, 0xff, 0xff};
    assert_ok(qb_decode_batch(decoder, shots, 3, predictions));
    assert_memory_equal(predictions, "\x01\x01\x00\xff", 4);
    assert_string_equal(qb_decoder_backend(decoder), "reference");
    assert_null(qb_decoder_fallback_reason(decoder));
    qb_decoder_free(decoder);
}

TEST(every_result_is_delivered) {
    qb_decoder *decoder = decoder_for(REP3, "stop_nconv", "2");
    uint8_t observables, errors, converged;
    uint32_t iterations, legs, solutions;
    double posteriors[3], weight;
    const qb_results results = {sizeof results, &observables, &errors, posteriors, &converged,
                                &iterations,    &legs,        &weight, &solutions};
    assert_ok(qb_decode_detailed(decoder, (const uint8_t[]){0x03}, 1, &results));
    assert_true(observables == 0 && errors == 0x02 && converged == 1 && legs == 2 &&
                solutions == 2);
    assert_true(iterations >= legs && fabs(weight - log(9)) < 1e-6);
    assert_true(posteriors[0] > 0 && posteriors[1] < 0 && posteriors[2] > 0);
    qb_decoder_free(decoder);
}

TEST(a_processor_has_no_kernel_shape_and_no_device_memory) {
    qb_decoder *decoder = decoder_for(REP3, "device", "0");
    const qb_results results = {.size = sizeof results};
    assert_null(qb_decoder_kernel_shape(decoder));
    assert_int_equal(qb_decode_on_device(decoder, (const uint8_t[]){0}, 1, &results),
                     QB_ERROR_UNSUPPORTED);
    assert_non_null(strstr(qb_last_error(), "use backend cuda"));
    qb_decoder_free(decoder);
}

TEST(an_unsolvable_shot_is_flagged) {
    qb_decoder *decoder = decoder_for("error(0.1) D0 D1 L0", "num_sets", "3");
    uint8_t converged[2];
    const qb_results results = {.size = sizeof results, .converged = converged};
    assert_ok(qb_decode_detailed(decoder, (const uint8_t[]){0x01, 0x03}, 2, &results));
    assert_memory_equal(converged, "\0\1", 2);
    qb_decoder_free(decoder);
}

TEST(the_results_size_is_honoured) {
    qb_decoder *decoder = decoder_for(REP3, "seed", "1");
    const uint8_t shot = 0;
    struct {
        qb_results known;
        void *from_a_later_version;
    } newer = {{.size = sizeof newer}, NULL};
    assert_ok(qb_decode_detailed(decoder, &shot, 1, &newer.known));
    newer.from_a_later_version = &newer;
    assert_fails(qb_decode_detailed(decoder, &shot, 1, &newer.known), QB_ERROR_INVALID,
                 "does not have");
    assert_fails(qb_decode_detailed(decoder, &shot, 1, &(qb_results){0}), QB_ERROR_INVALID,
                 "results.size");
    qb_decoder_free(decoder);
}

TEST(matrices_are_checked) {
    size_t starts[] = {0, 1, 5, 6};
    uint32_t rows[] = {0, 1, 0, 1, 1, 1};
    const double priors[] = {0.1, 0.1, 0.1};
    const qb_sparse_matrix checks = {2, 3, starts, rows};
    qb_model *model;
    assert_ok(qb_model_from_matrices(&checks, priors, NULL, &model));
    assert_int_equal(qb_model_num_edges(model), 4);
    qb_model_free(model);
    rows[5] = 2;
    assert_fails(qb_model_from_matrices(&checks, priors, NULL, &model), QB_ERROR_INVALID,
                 "column 2 lists row 2");
    assert_null(model);
    starts[1] = 6;
    assert_fails(qb_model_from_matrices(&checks, priors, NULL, &model), QB_ERROR_INVALID,
                 "column 1 ends before it starts");
}

TEST(text_is_read_to_its_length_only) {
    for (size_t length = 0; length < sizeof REP3; length++) {
        char *exact = test_malloc(length + 1);
        memcpy(exact, REP3, length);
        exact[length] = '7';
        qb_model *model;
        const qb_status status = qb_model_from_dem(exact, length, &model);
        assert_int_equal(status == QB_OK, model != NULL);
        assert_in_range(qb_model_num_detectors(model), 0, 2);
        qb_model_free(model);
        test_free(exact);
    }
}

TEST(null_arguments_are_errors) {
    qb_decoder *decoder = decoder_for(REP3, "seed", "1"), *other;
    qb_model *model;
    uint8_t byte = 0;
    assert_fails(qb_model_from_dem(NULL, 1, &model), QB_ERROR_INVALID, "text is NULL");
    assert_fails(qb_model_from_matrices(NULL, NULL, NULL, &model), QB_ERROR_INVALID, "checks");
    assert_fails(qb_decoder_create(NULL, NULL, &other), QB_ERROR_INVALID, "model is NULL");
    assert_fails(qb_decode_batch(decoder, NULL, 1, &byte), QB_ERROR_INVALID, "shots is NULL");
    assert_fails(qb_decode_batch(decoder, &byte, 1, NULL), QB_ERROR_INVALID, "predictions");
    assert_ok(qb_decode_batch(decoder, NULL, 0, NULL));
    qb_decoder_free(decoder);
    qb_decoder_free(NULL);
    qb_model_free(NULL);
    qb_options_free(NULL);
}

TEST(every_listed_default_is_accepted) {
    qb_options *options;
    assert_ok(qb_options_create(&options));
    for (size_t k = 0; qb_option_at(k); k++)
        if (qb_option_at(k)->default_value)
            assert_ok(
                qb_options_set(options, qb_option_at(k)->name, qb_option_at(k)->default_value));
    assert_fails(qb_options_set(options, "speed", "1"), QB_ERROR_UNKNOWN_OPTION, "'speed'");
    qb_options_free(options);
}

TEST(a_probe_stays_within_its_buffer) {
    char devices[] = "xxxxx";
    assert_ok(qb_backend_probe("reference", devices, 4));
    assert_memory_equal(devices, "one\0x", 5);
    assert_fails(qb_backend_probe("abacus", NULL, 0), QB_ERROR_INVALID, "'abacus'");
}

static int cancel_second_report(void *reports, size_t shots_done) {
    assert_int_equal(shots_done, 0);
    return ++*(int *)reports == 2;
}

TEST(the_progress_callback_can_cancel) {
    qb_decoder *decoder = decoder_for("error(0.1) D0 D1 L0", "num_sets", "10000000");
    int reports = 0;
    uint8_t prediction;
    qb_decoder_set_progress(decoder, cancel_second_report, &reports);
    assert_fails(qb_decode_batch(decoder, (const uint8_t[]){1}, 1, &prediction), QB_ERROR_CANCELLED,
                 "after 0 shots");
    assert_int_equal(reports, 2);
    assert_ok(qb_decode_batch(decoder, (const uint8_t[]){3}, 1, &prediction));
    assert_int_equal(prediction, 1);
    qb_decoder_free(decoder);
}

TEST(counts_are_those_of_the_sampled_shots) {
    enum { SHOTS = 500 };
    qb_model *model;
    qb_decoder *decoder = decoder_for(REP3, "algorithm", "bposd");
    uint8_t shots[SHOTS], actual[SHOTS], predictions[SHOTS];
    uint64_t failing[3] = {0}, failures = 0;
    qb_counts counts = {sizeof counts, .failures = 99, .failing_shots = failing,
                        .failing_capacity = 2};
    assert_ok(qb_model_from_dem(REP3, strlen(REP3), &model));
    assert_ok(qb_model_sample(model, 4, 1000, SHOTS, shots, actual));
    assert_ok(qb_decode_batch(decoder, shots, SHOTS, predictions));
    assert_ok(qb_count_failures(decoder, 4, 1000, SHOTS, &counts));
    for (size_t k = 0; k < SHOTS; k++)
        if (predictions[k] != actual[k] && failures++ < 2)
            assert_int_equal(failing[failures - 1], 1000 + k);
    assert_true(failures > 2 && counts.failures == failures && failing[2] == 0);
    assert_ok(qb_model_sample(model, 4, UINT64_MAX, 1, shots, NULL));
    assert_fails(qb_model_sample(model, 4, UINT64_MAX, 2, shots, NULL), QB_ERROR_LIMIT, "2^64");
    assert_fails(qb_count_failures(decoder, 4, 0, 1, &(qb_counts){0}), QB_ERROR_INVALID,
                 "sizeof(qb_counts)");
    qb_model_free(model);
    qb_decoder_free(decoder);
}

TEST(counts_post_select_and_leave_an_older_struct_s_end_alone) {
    enum { SHOTS = 500 };
    qb_decoder *decoder = decoder_for(REP3, "preset", "auto");
    uint64_t shots[QB_GAP_BINS] = {9}, failures[QB_GAP_BINS] = {9}, kept = 0, failed = 0;
    qb_counts counts = {sizeof counts, .postselected_detectors = (const uint8_t[]){1},
                        .gap_shots = shots, .gap_failures = failures};
    assert_ok(qb_count_failures(decoder, 4, 0, SHOTS, &counts));
    for (size_t bin = 0; bin < QB_GAP_BINS; bin++) {
        kept += shots[bin];
        failed += failures[bin];
    }
    assert_true(counts.discards > 50 && kept + counts.discards == SHOTS);
    assert_true(failed > 0 && failed == counts.failures);

    counts.gap_failures = NULL;
    assert_fails(qb_count_failures(decoder, 4, 0, 1, &counts), QB_ERROR_INVALID, "only one of");
    counts = (qb_counts){sizeof counts, .min_gap = -1, .discards = 7};
    assert_fails(qb_count_failures(decoder, 4, 0, 1, &counts), QB_ERROR_INVALID, "min_gap is -1");
    counts.size = offsetof(qb_counts, postselected_detectors);
    assert_ok(qb_count_failures(decoder, 4, 0, SHOTS, &counts));
    assert_true(counts.failures > failed && counts.discards == 7);
    qb_decoder_free(decoder);
}

/* For REP3's shot D0, these rows make the answer {0}, {1, 2} and {1, 2}. Floats hold them exactly.
 */
static const double DENSE[] = {0.125, 0.25, 0.25, 0, 0.25, 0.25, 0.125, 1, 0.5};
static const float DENSE_FLOATS[] = {0.125F, 0.25F, 0.25F, 0, 0.25F, 0.25F, 0.125F, 1, 0.5F};
static const char *const HOSTS[] = {"reference", "cpu"};

/* Decodes the shot D0 three times. `errors` is what each must then get, as a byte. */
static void expect_errors(qb_decoder *decoder, const qb_priors *priors, const char *errors) {
    uint8_t found[] = {0xff, 0xff, 0xff, 0}, observables[3];
    const qb_results results = {sizeof results, observables, found};
    assert_ok(qb_decode_with_priors(decoder, (const uint8_t[]){1, 1, 1}, 3, priors, &results));
    assert_memory_equal(found, errors, 4);
    for (size_t shot = 0; shot < 3; shot++)
        assert_int_equal(observables[shot], found[shot] & 1);
}

TEST(priors_come_in_every_form_and_last_for_one_call) {
    /* The first two entries belong to no row, so they must not be read. */
    const size_t starts[] = {2, 2, 3, 5}, no_entries[] = {7, 7, 7, 7};
    const uint32_t errors[] = {99, 99, 0, 1, 2};
    const double values[] = {NAN, NAN, 0, 1, 0.5};
    const float floats[] = {NAN, NAN, 0, 1, 0.5F};
    const qb_priors forms[] = {{sizeof *forms, DENSE},
                               {sizeof *forms, NULL, DENSE_FLOATS},
                               {sizeof *forms, values, NULL, starts, errors},
                               {sizeof *forms, NULL, floats, starts, errors}};
    for (size_t host = 0; host < 2; host++) {
        qb_decoder *decoder = decoder_for(REP3, "backend", HOSTS[host]);
        for (size_t k = 0; k < sizeof forms / sizeof *forms; k++) {
            expect_errors(decoder, NULL, "\1\1\1");
            expect_errors(decoder, &forms[k], "\1\6\6");
        }
        expect_errors(decoder, &(qb_priors){sizeof(qb_priors), .row_starts = no_entries}, "\1\1\1");
        qb_decoder_free(decoder);
    }
}

TEST(the_weight_is_by_the_shots_own_priors) {
    qb_decoder *decoder = decoder_for(REP3, "seed", "1");
    double weight[2];
    const qb_results results = {.size = sizeof results, .weight = weight};
    const qb_priors priors = {sizeof priors, DENSE};
    assert_ok(qb_decode_with_priors(decoder, (const uint8_t[]){1, 1}, 2, &priors, &results));
    assert_true(fabs(weight[0] - log(7)) < 1e-5 && fabs(weight[1] - log(9)) < 1e-5);
    qb_decoder_free(decoder);
}

TEST(wrong_priors_are_refused_and_do_no_harm) {
    const size_t size = sizeof(qb_priors), starts[] = {0, 1, 3};
    const uint32_t errors[] = {2, 0, 1};
    const struct {
        qb_priors priors;
        const char *cause;
    } cases[] = {
        {{size}, "values is NULL"},
        {{size, DENSE, DENSE_FLOATS}, "both set"},
        {{size, DENSE, DENSE_FLOATS, starts, errors}, "both set"},
        {{size, DENSE, NULL, NULL, errors}, "row_starts is NULL"},
        {{size, DENSE, NULL, starts}, "errors is NULL"},
        {{size, NULL, NULL, starts, errors}, "values is NULL"},
        {{size, DENSE, NULL, (size_t[]){0, 2, 1}, errors}, "shot 1 ends before it starts"},
        {{size, DENSE, NULL, (size_t[]){0, 1, SIZE_MAX}, errors}, "but the model has 3 errors"},
        {{size, DENSE, NULL, starts, (uint32_t[]){0, 0, 3}}, "shot 1 names error 3, but"},
        {{size, DENSE, NULL, starts, (uint32_t[]){0, 1, 1}}, "shot 1 names error 1 after error 1"},
        {{size, DENSE, NULL, starts, (uint32_t[]){0, 2, 1}}, "shot 1 names error 1 after error 2"},
        {{size, (double[]){0, 0, NAN}, NULL, starts, errors}, "shot 1 gives error 1 the value nan"},
        {{size, NULL, (float[]){2, 0, 0}, starts, errors}, "shot 0 gives error 2 the value 2,"},
        {{size, (double[6]){[5] = -1}}, "shot 1 gives error 2 the value -1,"},
        {{size, (double[6]){[4] = 1.0000001}}, "shot 1 gives error 1 the value 1.0000001"},
        {{size, NULL, (float[6]){[3] = INFINITY}}, "shot 1 gives error 0 the value inf"},
    };
    qb_decoder *decoder = decoder_for(REP3, "seed", "1");
    const uint8_t shots[2] = {0};
    const qb_results results = {.size = sizeof results};
    const qb_priors right = {size, DENSE};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        assert_fails(qb_decode_with_priors(decoder, shots, 2, &cases[k].priors, &results),
                     QB_ERROR_INVALID, cases[k].cause);
        expect_errors(decoder, &right, "\1\6\6");
    }
    assert_fails(qb_decode_with_priors(NULL, shots, 2, &right, &results), QB_ERROR_INVALID,
                 "decoder is NULL");
    assert_fails(qb_decode_with_priors(decoder, NULL, 2, &right, &results), QB_ERROR_INVALID,
                 "shots is NULL");
    assert_fails(qb_decode_with_priors(decoder, shots, 2, &right, NULL), QB_ERROR_INVALID,
                 "results is NULL");
    assert_fails(qb_decode_on_device_with_priors(decoder, shots, 2, &right, &results),
                 QB_ERROR_UNSUPPORTED, "use backend cuda");
    qb_decoder_free(decoder);
}

/* No header has had a shorter qb_priors than this one's, so a smaller size is a mistake. */
TEST(the_priors_size_is_honoured) {
    qb_decoder *decoder = decoder_for(REP3, "seed", "1");
    const uint8_t shot = 0;
    const qb_results results = {.size = sizeof results};
    struct {
        qb_priors known;
        void *from_a_later_version;
    } newer = {{sizeof newer, DENSE}, NULL};
    expect_errors(decoder, &newer.known, "\1\6\6");
    newer.from_a_later_version = &newer;
    assert_fails(qb_decode_with_priors(decoder, &shot, 1, &newer.known, &results), QB_ERROR_INVALID,
                 "does not have");
    newer.known.size = sizeof newer.known;
    expect_errors(decoder, &newer.known, "\1\6\6");
    const size_t wrong[] = {0, offsetof(qb_priors, errors), SIZE_MAX};
    for (size_t k = 0; k < 3; k++)
        assert_fails(
            qb_decode_with_priors(decoder, &shot, 1, &(qb_priors){wrong[k], DENSE}, &results),
            QB_ERROR_INVALID, "sizeof(qb_priors)");
    qb_decoder_free(decoder);
}

TEST(no_shots_need_no_priors) {
    qb_decoder *decoder = decoder_for(REP3, "seed", "1");
    uint8_t untouched = 7;
    const qb_results results = {sizeof results, &untouched};
    assert_ok(qb_decode_with_priors(decoder, NULL, 0, &(qb_priors){sizeof(qb_priors)}, &results));
    assert_int_equal(untouched, 7);
    qb_decoder_free(decoder);
}

TEST(priors_for_a_model_without_errors) {
    const qb_priors forms[] = {{sizeof *forms},
                               {sizeof *forms, DENSE},
                               {sizeof *forms, .row_starts = (size_t[]){0, 0, 0}}};
    for (size_t host = 0; host < 2; host++) {
        qb_decoder *decoder =
            decoder_for("detector D0\nlogical_observable L0", "backend", HOSTS[host]);
        for (size_t k = 0; k < 3; k++) {
            uint8_t observables[] = {7, 7}, converged[] = {7, 7}, errors = 7;
            double posterior = 7;
            const qb_results results = {sizeof results, observables, &errors, &posterior,
                                        converged};
            assert_ok(qb_decode_with_priors(decoder, (uint8_t[]){0, 1}, 2, &forms[k], &results));
            assert_memory_equal(observables, "\0\0", 2);
            assert_memory_equal(converged, "\1\0", 2);
            assert_true(errors == 7 && posterior == 7);
        }
        qb_decoder_free(decoder);
    }
}

TEST(priors_for_a_model_without_detectors) {
    const qb_priors forms[] = {
        {sizeof *forms, (double[]){0.1, 0.1, 0.9, 1}},
        {sizeof *forms, (double[]){0.9, 1}, NULL, (size_t[]){0, 0, 2}, (uint32_t[]){0, 1}}};
    for (size_t host = 0; host < 2; host++) {
        qb_decoder *decoder = decoder_for("error(0.1) L0\nerror(0.1)", "backend", HOSTS[host]);
        for (size_t k = 0; k < 2; k++) {
            uint8_t observables[] = {7, 7}, errors[] = {7, 7};
            const qb_results results = {sizeof results, observables, errors};
            assert_ok(qb_decode_with_priors(decoder, NULL, 2, &forms[k], &results));
            assert_memory_equal(observables, "\0\1", 2);
            assert_memory_equal(errors, "\0\3", 2);
        }
        qb_decoder_free(decoder);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoder_outlives_its_model_and_options),
        cmocka_unit_test(every_result_is_delivered),
        cmocka_unit_test(a_processor_has_no_kernel_shape_and_no_device_memory),
        cmocka_unit_test(an_unsolvable_shot_is_flagged),
        cmocka_unit_test(the_results_size_is_honoured),
        cmocka_unit_test(matrices_are_checked),
        cmocka_unit_test(text_is_read_to_its_length_only),
        cmocka_unit_test(null_arguments_are_errors),
        cmocka_unit_test(every_listed_default_is_accepted),
        cmocka_unit_test(a_probe_stays_within_its_buffer),
        cmocka_unit_test(counts_are_those_of_the_sampled_shots),
        cmocka_unit_test(counts_post_select_and_leave_an_older_struct_s_end_alone),
        cmocka_unit_test(the_progress_callback_can_cancel),
        cmocka_unit_test(priors_come_in_every_form_and_last_for_one_call),
        cmocka_unit_test(the_weight_is_by_the_shots_own_priors),
        cmocka_unit_test(wrong_priors_are_refused_and_do_no_harm),
        cmocka_unit_test(the_priors_size_is_honoured),
        cmocka_unit_test(no_shots_need_no_priors),
        cmocka_unit_test(priors_for_a_model_without_errors),
        cmocka_unit_test(priors_for_a_model_without_detectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
