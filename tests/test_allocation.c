/* Each of the library's allocations fails in turn. The call must say so, the objects must still
 * work afterwards, and the leak sanitizer must find nothing. */
#include "cmocka_support.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { SHOTS = 2000 };

/* The allocation that brings this to 0 fails. */
static atomic_long countdown;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes) {
    return atomic_fetch_sub(&countdown, 1) == 1 ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *old, size_t bytes) {
    return atomic_fetch_sub(&countdown, 1) == 1 ? NULL : __real_realloc(old, bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Only one allocation fails, so a second try must succeed. */
#define retry(call)                                                                                \
    do {                                                                                           \
        const qb_status first = (call);                                                            \
        if (first != QB_OK) {                                                                      \
            assert_fails(first, QB_ERROR_MEMORY, "out of memory");                                 \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

static uint64_t use_everything(const char *const *settings) {
    static const char DEM[] = "error(0.2) D0 L0\nerror(0.1) L0\n"
                              "repeat 5 {\nerror(0.2) D0 D1\nshift_detectors 1\n}\nerror(0.2) D0";
    static uint8_t shots[SHOTS], predictions[SHOTS], errors[SHOTS];
    static double posteriors[SHOTS][8];
    qb_model *model = NULL;
    qb_options *options = NULL;
    qb_decoder *decoder = NULL;
    qb_counts counts = {.size = sizeof counts};
    const qb_results results = {sizeof results, predictions, errors, posteriors[0]};
    retry(qb_model_from_dem(DEM, sizeof DEM - 1, &model));
    retry(qb_options_create(&options));
    for (; *settings; settings += 2)
        assert_ok(qb_options_set(options, settings[0], settings[1]));
    retry(qb_decoder_create(model, options, &decoder));
    retry(qb_model_sample(model, 1, 0, SHOTS, shots, NULL));
    retry(qb_decode_detailed(decoder, shots, SHOTS / 2, &results));
    retry(qb_count_failures(decoder, 1, 0, 100, &counts));
    uint64_t digest = counts.failures;
    for (size_t k = 0; k < SHOTS / 2; k++)
        digest = 31 * digest + errors[k];
    qb_decoder_free(decoder);
    qb_options_free(options);
    qb_model_free(model);
    return digest;
}

static void fail_each_allocation(const char *const *settings) {
    countdown = 0;
    const uint64_t expected = use_everything(settings);
    const long allocations = -countdown;
    assert_true(allocations > 40);
    for (long failing = 1; failing <= allocations; failing++) {
        countdown = failing;
        assert_int_equal(use_everything(settings), expected);
    }
}

TEST(the_reference_with_osd) {
    fail_each_allocation(
        (const char *[]){"backend", "reference", "algorithm", "bposd", "max_iter", "1", NULL});
}

TEST(threads_with_relay_and_osd) {
    fail_each_allocation((const char *[]){"backend", "cpu", "threads", "2", "pre_iter", "1",
                                          "num_sets", "1", "set_max_iter", "1", "osd_method",
                                          "osd_cs", NULL});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_reference_with_osd),
                                       cmocka_unit_test(threads_with_relay_and_osd)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
