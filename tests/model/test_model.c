/* What a model keeps beyond its normal form: every error's symptom, and detector coordinates.
 * test_coordinates.py compares the coordinates' values with stim's. */
#include "cmocka_support.h"
#include "model/compact.h"

#include <stdio.h>

static qb_model *read_dem(const char *text) {
    qb_model *model;
    assert_ok(qb_model_from_dem(text, strlen(text), &model));
    return model;
}

/* Appends a row of the symptom table as DEM targets, each after a space. */
static char *print_symptom(char *to, const qb_model *model, size_t row) {
    *to = 0;
    for (uint32_t k = model->checks.starts[row]; k < model->checks.starts[row + 1]; k++)
        to += sprintf(to, " D%u", model->checks.items[k]);
    for (uint32_t k = model->observables.starts[row]; k < model->observables.starts[row + 1]; k++)
        to += sprintf(to, " L%u", model->observables.items[k]);
    return to;
}

TEST(every_kind_of_error_keeps_its_probability_and_symptom) {
    qb_model *model = read_dem("error(0) D2\n"
                               "error(0) D0 L0\n"
                               "error(0.5) D1\n"
                               "error(0.75) L0 D3 ^ D3 D0\n"
                               "error(1) D1 D2\n"
                               "error(0) L1\n"
                               "error(0.1) L1\n"
                               "error(0.9) L1\n"
                               "error(0.2) D0 D0\n"
                               "error(1) L0\n"
                               "error(0) D2 D1\n"
                               "error(1e-320) D1");
    const double probabilities[] = {0, 0, 0.5, 0.75, 1, 0, 0.1, 0.9, 0.2, 1, 0, 1e-320};
    const uint32_t rows[] = {4, 1, 0, 1, 5, 2, 2, 2, 6, 7, 5, 0}, likeliest[] = {2, 3, 6, 7};
    const char *const symptoms[] = {" D1", " D0 L0", " L1", " L1", " D2", " D1 D2", "", " L0"};
    assert_int_equal(model->num_variables, 2);
    assert_int_equal(model->num_edges, 2);
    assert_int_equal(model->num_undetectable, 2);
    assert_int_equal(model->num_symptoms, QB_COUNT_OF(symptoms));
    assert_memory_equal(model->error_probabilities, probabilities, sizeof probabilities);
    assert_memory_equal(model->error_symptoms, rows, sizeof rows);
    assert_memory_equal(model->likeliest_errors, likeliest, sizeof likeliest);
    for (size_t row = 0; row < model->num_symptoms; row++) {
        char text[32];
        print_symptom(text, model, row);
        assert_string_equal(text, symptoms[row]);
    }
    qb_model_free(model);
}

enum { ERRORS = 24, DETECTORS = 3, OBSERVABLES = 2 };

/* Starts an error's line with a random probability, which is often a special one. */
static char *start_error(char *to, uint64_t seed, size_t error) {
    static const double CHOICES[] = {0, 0, 0, 0.01, 0.2, 0.5, 0.7, 1};
    return to +
           sprintf(to, "\nerror(%g)", CHOICES[qb_random_at(seed, error) % QB_COUNT_OF(CHOICES)]);
}

/* A set of detectors and observables as a mask. With only 32 masks, errors often share one. */
static unsigned random_symptom(uint64_t seed, size_t error) {
    return qb_random_at(~seed, error) % (1U << (DETECTORS + OBSERVABLES));
}

static qb_model *random_model(uint64_t symptom_seed, uint64_t probability_seed) {
    char text[32 * ERRORS], *to = text;
    for (size_t error = 0; error < ERRORS; error++) {
        to = start_error(to, probability_seed, error);
        for (unsigned bit = 0; bit < DETECTORS + OBSERVABLES; bit++)
            if (random_symptom(symptom_seed, error) >> bit & 1)
                to += bit < DETECTORS ? sprintf(to, " D%u", bit)
                                      : sprintf(to, " L%u", bit - DETECTORS);
    }
    return read_dem(text);
}

static qb_model *with_other_probabilities(const qb_model *model, uint64_t probability_seed) {
    char text[32 * ERRORS], *to = text;
    for (size_t error = 0; error < ERRORS; error++)
        to = print_symptom(start_error(to, probability_seed, error), model,
                           model->error_symptoms[error]);
    return read_dem(text);
}

TEST(the_symptoms_rebuild_the_normal_form_for_other_probabilities) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        qb_model *first = random_model(seed, seed), *expected = random_model(seed, seed + 1);
        qb_model *rebuilt = with_other_probabilities(first, seed + 1);
        assert_int_equal(rebuilt->num_variables, expected->num_variables);
        assert_int_equal(rebuilt->num_symptoms, expected->num_symptoms);
        assert_memory_equal(rebuilt->llrs, expected->llrs,
                            expected->num_variables * sizeof(double));
        assert_int_equal(*rebuilt->detector_offset, *expected->detector_offset);
        assert_int_equal(*rebuilt->observable_offset, *expected->observable_offset);
        for (size_t row = 0; row < expected->num_symptoms; row++) {
            char ours[32], theirs[32];
            print_symptom(ours, rebuilt, row);
            print_symptom(theirs, expected, row);
            assert_string_equal(ours, theirs);
        }
        qb_model_free(first);
        qb_model_free(expected);
        qb_model_free(rebuilt);
    }
}

TEST(errors_share_a_row_exactly_if_they_share_a_symptom) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        qb_model *model = random_model(seed, seed);
        for (size_t a = 0; a < ERRORS; a++)
            for (size_t b = 0; b < a; b++)
                assert_int_equal(model->error_symptoms[a] == model->error_symptoms[b],
                                 random_symptom(seed, a) == random_symptom(seed, b));
        qb_model_free(model);
    }
}

TEST(an_impossible_error_may_flip_any_number_of_detectors) {
    const size_t count = QB_MAX_ERROR_DEGREE + 1, starts[] = {0, count};
    uint32_t *rows = test_malloc(count * sizeof *rows);
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row;
    qb_model *model;
    assert_ok(qb_model_from_matrices(&(qb_sparse_matrix){count, 1, starts, rows}, &(double){0},
                                     NULL, &model));
    assert_int_equal(model->num_edges, 0);
    assert_int_equal(qb_list_length(model->checks, model->error_symptoms[0]), count);
    qb_model_free(model);
    test_free(rows);
}

/* The points are allocated in the arena, so they stay valid after the model is freed. */
static qb_status unroll(const char *text, qb_arena *arena, qb_point **points) {
    qb_model *model = read_dem(text);
    const qb_status status =
        qb_unroll_coordinates(&model->coordinates, model->num_detectors, arena, points);
    qb_model_free(model);
    return status;
}

#define ENDLESS "repeat 1000000000000000000 {\n"

TEST(a_model_without_coordinates_takes_no_memory_for_them) {
    static const char *const TEXTS[] = {"error(0.1) D1000000 L0", "detector D5",
                                        ENDLESS "detector D0\nshift_detectors(1) 0\n}",
                                        "repeat 0 {\ndetector(1) D0\n}\ndetector D0"};
    for (size_t k = 0; k < QB_COUNT_OF(TEXTS); k++) {
        qb_arena arena = {0};
        qb_point *points;
        assert_ok(unroll(TEXTS[k], &arena, &points));
        assert_null(points);
        assert_null(arena.newest);
    }
}

TEST(coordinates_stay_rolled_up_in_the_model) {
    qb_model *model =
        read_dem("repeat 1000000 {\ndetector(1, 2, 3) D0\nshift_detectors(0, 0, 1) 1\n}");
    assert_int_equal(model->coordinates.num_steps, 3);
    qb_model_free(model);
}

TEST(endless_loops_are_read_but_their_coordinates_are_refused) {
    static const char *const TEXTS[] = {
        ENDLESS "detector(1) D0\n}", ENDLESS ENDLESS "shift_detectors(1) 0\n}\n}\ndetector(1) D0",
        "repeat 268435457 {\ndetector(1) D0\n}"};
    for (size_t k = 0; k < QB_COUNT_OF(TEXTS); k++) {
        qb_arena arena = {0};
        qb_point *points;
        assert_fails(unroll(TEXTS[k], &arena, &points), QB_ERROR_LIMIT, "limit of 536870912");
        assert_null(arena.newest);
    }
}

TEST(endless_loops_that_do_nothing_are_skipped) {
    qb_arena arena = {0};
    qb_point *points;
    assert_ok(unroll(ENDLESS ENDLESS "repeat 0 {\ndetector(1) D0\n}\n}\n}\ndetector(2) D0", &arena,
                     &points));
    assert_true(points[0].count == 1 && points[0].values[0] == 2);
    qb_arena_free(&arena);
}

/* This case cannot be compared with stim, which allows only one target on a declaration. */
TEST(all_targets_of_a_declaration_get_its_coordinates) {
    qb_arena arena = {0};
    qb_point *points;
    assert_ok(unroll("shift_detectors(10) 0\ndetector(1, 2) D0 D2", &arena, &points));
    assert_int_equal(points[1].count, 0);
    for (size_t detector = 0; detector <= 2; detector += 2) {
        assert_int_equal(points[detector].count, 2);
        assert_true(points[detector].values[0] == 11 && points[detector].values[1] == 2);
    }
    qb_arena_free(&arena);
}

/* A kernel's known-answer test samples the compact form, whose rows have no room for heralds. */
TEST(the_compact_form_has_no_heralds) {
    static const char DEM[] = "error(0.1) D0 L0\nerror[qbaton-herald=0.5](0.5) D9000 D0";
    qb_model *model;
    assert_ok(qb_model_from_dem(DEM, strlen(DEM), &model));
    assert_int_equal(model->num_heralded, 1);
    assert_int_equal(qb_graph_of(model)->num_detectors, 2);
    assert_int_equal(qb_graph_of(model)->num_heralded, 0);
    qb_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_error_keeps_its_probability_and_symptom),
        cmocka_unit_test(the_symptoms_rebuild_the_normal_form_for_other_probabilities),
        cmocka_unit_test(errors_share_a_row_exactly_if_they_share_a_symptom),
        cmocka_unit_test(an_impossible_error_may_flip_any_number_of_detectors),
        cmocka_unit_test(a_model_without_coordinates_takes_no_memory_for_them),
        cmocka_unit_test(coordinates_stay_rolled_up_in_the_model),
        cmocka_unit_test(endless_loops_are_read_but_their_coordinates_are_refused),
        cmocka_unit_test(endless_loops_that_do_nothing_are_skipped),
        cmocka_unit_test(all_targets_of_a_declaration_get_its_coordinates),
        cmocka_unit_test(the_compact_form_has_no_heralds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
