/* Makes each of the library's allocations and driver calls fail in turn. The public function must
 * report the failure or recover from it, the model and decoder must still give the right answers
 * afterwards, and nothing may leak. */
#include "cmocka_support.h"
#include "driver_faults.h"

#include "api/rare.h"
#include "base/random.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_SHOTS = 2000, SKIPPED = 77 };

/* Every allocation and driver call lowers this counter. The call that brings it to 0 fails. */
static atomic_long countdown;

static atomic_long allocations;

static bool is_next_fault(void) {
    return atomic_fetch_sub(&countdown, 1) == 1;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes) {
    allocations++;
    return is_next_fault() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *old, size_t bytes) {
    allocations++;
    return is_next_fault() ? NULL : __real_realloc(old, bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void check_failure(qb_status status) {
    assert_true(countdown <= 0);
    if (status == QB_ERROR_MEMORY)
        assert_non_null(strstr(qb_last_error(), "out of memory"));
    else
        assert_true(injected_result && *qb_last_error() &&
                    (status == QB_ERROR_DEVICE || status == QB_ERROR_UNAVAILABLE));
}

/* Only one call fails, so a second try must succeed. */
#define retry(call)                                                                                \
    do {                                                                                           \
        const qb_status first = (call);                                                            \
        if (first != QB_OK) {                                                                      \
            check_failure(first);                                                                  \
            assert_ok(call);                                                                       \
        }                                                                                          \
    } while (0)

static qb_decoder *make_decoder(const char *dem, const char *const *settings, qb_model **model) {
    qb_options *options = NULL;
    qb_decoder *decoder = NULL;
    retry(qb_model_from_dem(dem, strlen(dem), model));
    retry(qb_options_create(&options));
    for (; *settings; settings += 2)
        assert_ok(qb_options_set(options, settings[0], settings[1]));
    retry(qb_decoder_create(*model, options, &decoder));
    qb_options_free(options);
    return decoder;
}

static uint64_t use_everything(const char *const *settings, size_t count) {
    static const char DEM[] = "error(0.2) D0 L0\nerror(0.1) L0\n"
                              "repeat 5 {\nerror(0.2) D0 D1\nshift_detectors 1\n}\nerror(0.2) D0";
    static uint8_t shots[MOST_SHOTS], predictions[MOST_SHOTS], errors[MOST_SHOTS];
    static double posteriors[MOST_SHOTS][8];
    qb_model *model = NULL;
    qb_decoder *decoder = make_decoder(DEM, settings, &model);
    qb_counts counts = {.size = sizeof counts};
    const qb_results results = {sizeof results, predictions, errors, posteriors[0]};
    retry(qb_model_sample(model, 1, 0, count, shots, NULL));
    retry(qb_decode_detailed(decoder, shots, count / 2, &results));
    retry(qb_count_failures(decoder, 1, 0, count / 4, &counts));
    uint64_t digest = counts.failures;
    for (size_t k = 0; k < count / 2; k++)
        digest = 31 * digest + errors[k];
    qb_decoder_free(decoder);
    qb_model_free(model);
    return digest;
}

/* On a GPU, single shots are decoded without copies to the device, and preparing for them builds
 * the low-latency kernel. This scenario lets the calls on both of those paths fail. */
static uint64_t decode_one_by_one(const char *const *settings, size_t count) {
    static const char DEM[] = "repeat 150 {\nerror(0.2) D0 D1 L0\nshift_detectors 1\n}";
    qb_model *model = NULL;
    qb_decoder *decoder = make_decoder(DEM, settings, &model);
    uint64_t digest = 0;
    for (size_t call = 0; call < count; call++) {
        const uint8_t shot[19] = {(uint8_t)(3 << call)};
        uint8_t prediction;
        if (call == 2)
            retry(
                qb_prepare(decoder, shot, 1, NULL, &(qb_results){sizeof(qb_results), &prediction}));
        retry(qb_decode_batch(decoder, shot, 1, &prediction));
        digest = 2 * digest + prediction;
    }
    qb_decoder_free(decoder);
    qb_model_free(model);
    return digest;
}

/* The first call builds the decoder's stages for priors. The shots get dense priors with the
 * results per error, and then the same priors as sparse rows. */
static uint64_t decode_with_priors(const char *const *settings, size_t count) {
    static const char DEM[] = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0) D1";
    static const double ROWS[2][3] = {{0.3, 0.2, 0.1}, {0, 0.2, 0.9}};
    static uint8_t shots[MOST_SHOTS], errors[MOST_SHOTS], predictions[MOST_SHOTS];
    static double values[3 * MOST_SHOTS], posteriors[3 * MOST_SHOTS];
    static uint32_t named[3 * MOST_SHOTS];
    static size_t starts[MOST_SHOTS + 1];
    for (size_t k = 0; k < 3 * count; k++) {
        shots[k / 3] = 1;
        errors[k / 3] = predictions[k / 3] = 0xff;
        values[k] = ROWS[k / 3 % 2][k % 3];
        named[k] = (uint32_t)(k % 3);
        starts[k / 3 + 1] = k + 1;
    }
    const qb_priors dense = {sizeof dense, values};
    const qb_priors sparse = {sizeof sparse, values, NULL, starts, named};
    const qb_results per_error = {sizeof per_error, NULL, errors, posteriors};
    const qb_results plain = {sizeof plain, predictions};
    qb_model *model = NULL;
    qb_decoder *decoder = make_decoder(DEM, settings, &model);
    retry(qb_decode_with_priors(decoder, shots, count, &dense, &per_error));
    retry(qb_decode_with_priors(decoder, shots, count, &sparse, &plain));
    qb_decoder_free(decoder);
    qb_model_free(model);
    assert_memory_equal(errors, "\1\6", 2);
    assert_memory_equal(predictions, "\1\0", 2);
    return (uint64_t)(1000 * posteriors[2]);
}

/* The model has two halves, and a part that happens only in a pair. Every other shot is
 * impossible, so it goes through screening, the contest, OSD and the whole model. */
static uint64_t decode_correlated(const char *const *settings, size_t count) {
    static const char DEM[] = "error(0.1) D0 L0\nerror(0.1) D2\nerror(0.1) D0 D2 L0\n"
                              "error(0.1) D0 D1\nerror(0.1) D2 D3\nerror(0.1) D0 D1 D2 D3\n"
                              "error(0.1) D1\nerror(0.1) D3\nerror(0.1) D1 D3\n"
                              "error(0.1) D1 D4 D5\nerror(0.1) D0 D1 D3 L0";
    enum { ERRORS = 11 };
    static uint8_t shots[MOST_SHOTS], predictions[MOST_SHOTS], converged[MOST_SHOTS];
    static double posteriors[MOST_SHOTS][ERRORS];
    static uint32_t legs[MOST_SHOTS];
    for (size_t k = 0; k < count; k++)
        shots[k] = k % 2 ? 0x11 : 0x05;
    const qb_results results = {sizeof results, predictions, .posteriors = posteriors[0],
                                .converged = converged, .legs = legs};
    qb_model *model = NULL;
    qb_decoder *decoder = make_decoder(DEM, settings, &model);
    retry(qb_decode_detailed(decoder, shots, count, &results));
    qb_decoder_free(decoder);
    qb_model_free(model);
    assert_memory_equal(converged, "\1\0", 2);
    assert_int_equal(predictions[0], 1);
    return legs[0] + 100 * legs[1] + 10000 * (uint64_t)(1000 * posteriors[0][3]);
}

static const char LADDER[] = "repeat 8 {\nerror(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1\n"
                             "error(0.1) D0 D2\nerror(0.1) D1 D3\nshift_detectors 2\n}\n"
                             "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D1";

/* The stream outlives its decoder, and a round that fails is pushed again. Its events are dense, so
 * that windows often need OSD. */
static uint64_t stream_rounds(const char *const *settings, size_t rounds) {
    enum { SHOTS = 5 };
    uint8_t events[3 * SHOTS] = {0x35, 0x9c}, flips[SHOTS];
    qb_model *model = NULL;
    qb_stream *stream = NULL;
    qb_decoder *decoder = make_decoder(LADDER, settings, &model);
    retry(qb_decode_batch(decoder, events, SHOTS, flips));
    retry(qb_stream_open(decoder, SHOTS, &stream));
    qb_decoder_free(decoder);
    qb_model_free(model);
    const long allocations_before = allocations, objects_before = objects_held;
    uint64_t digest = flips[0];
    for (size_t round = 0; round <= rounds; round++) {
        for (size_t shot = 0; shot < SHOTS; shot++)
            events[shot] = (uint8_t)qb_random_at(round, shot);
        retry((round < rounds ? qb_stream_push : qb_stream_finish)(stream, events, 2));
        assert_ok(qb_stream_read(stream, &(qb_results){sizeof(qb_results), flips}));
        digest = 3 * digest + flips[round % SHOTS];
    }
    assert_int_equal(allocations, allocations_before);
    assert_int_equal(objects_held, objects_before);
    qb_stream_free(stream);
    return digest;
}

static uint64_t walk_failures(const char *const *settings, size_t count) {
    enum { WALKERS = 4, WORDS = 40 };
    uint32_t words[WALKERS][WORDS] = {{0}};
    const qb_fault_lists lists = {words[0], WALKERS, WORDS};
    const qb_postselection postselection = {(const uint8_t[3]){0x80}};
    qb_model *model;
    qb_decoder *decoder = make_decoder(LADDER, settings, &model);
    retry(qb_draw_clusters(decoder, 1, lists));
    retry(qb_draw_failures(decoder, (qb_flip_count){5}, (qb_shot_range){1, 0, count},
                           &(qb_counts){.failing_capacity = WALKERS}, lists));
    retry(qb_walk_failures(decoder, postselection, (qb_walk){2, 3, 0.1, 0.1, 0.5, 0.9}, lists));
    uint64_t digest = 0;
    for (size_t k = 0; k < sizeof words / sizeof **words; k++)
        digest = qb_mix(digest + words[k / WORDS][k % WORDS]);
    qb_decoder_free(decoder);
    qb_model_free(model);
    return digest;
}

typedef uint64_t scenario(const char *const *settings, size_t count);

static void fail_each_call(scenario *use, size_t shots, const char *const *settings) {
    const uint64_t expected = use(settings, shots); /* The first run fills the caches. */
    countdown = 0;
    use(settings, shots);
    const long calls = -countdown;
    assert_true(calls > 40);
    for (long failing = 1; failing <= calls; failing++) {
        countdown = failing;
        assert_int_equal(use(settings, shots), expected);
        assert_int_equal(objects_held, 0);
    }
}

TEST(the_reference_with_osd) {
    fail_each_call(
        use_everything, MOST_SHOTS,
        (const char *[]){"backend", "reference", "algorithm", "bposd", "max_iter", "1", NULL});
}

TEST(threads_with_relay_and_osd) {
    fail_each_call(use_everything, MOST_SHOTS,
                   (const char *[]){"backend", "cpu", "threads", "2", "pre_iter", "1", "num_sets",
                                    "1", "set_max_iter", "1", "osd_method", "osd_cs", NULL});
}

TEST(other_rules_and_schedules) {
    const char *const choices[][3] = {{"reference", "parallel", "osd_e"},
                                      {"cpu", "parallel", "osd_e"},
                                      {"cpu", "shuffled", "lsd_e"}};
    for (size_t k = 0; k < 3; k++)
        fail_each_call(use_everything, MOST_SHOTS,
                       (const char *[]){"backend", choices[k][0], "schedule", choices[k][1],
                                        "osd_method", choices[k][2], "algorithm", "bposd",
                                        "bp_method", "product_sum", "max_iter", "1", NULL});
}

TEST(priors_on_the_host) {
    fail_each_call(decode_with_priors, 2,
                   (const char *[]){"backend", "cpu", "algorithm", "bposd", NULL});
}

#define BRIEFLY_CORRELATED                                                                         \
    "algorithm", "correlated", "max_passes", "3", "pre_iter", "2", "num_sets", "1",                \
        "set_max_iter", "1"

TEST(correlated_on_the_host) {
    fail_each_call(decode_correlated, 2,
                   (const char *[]){"backend", "cpu", "threads", "1", "osd_method", "osd_0",
                                    BRIEFLY_CORRELATED, NULL});
}

TEST(auto_on_the_host) {
    fail_each_call(decode_correlated, 2,
                   (const char *[]){"backend", "cpu", "threads", "1", "preset", "auto", NULL});
}

TEST(a_walk_on_the_host) {
    fail_each_call(walk_failures, 100, (const char *[]){"backend", "cpu", "algorithm", "bp", NULL});
}

/* Starting a thread allocates, so these streams have only one. */
#define BRIEF_WINDOWS                                                                              \
    "threads", "1", "window", "3", "commit", "2", "pre_iter", "1", "num_sets", "2",                \
        "set_max_iter", "1"

TEST(a_stream_on_the_host) {
    fail_each_call(stream_rounds, 200,
                   (const char *[]){"backend", "cpu", "chains", "2", BRIEF_WINDOWS, NULL});
    stream_rounds(
        (const char *[]){"backend", "cpu", "threads", "1", "preset", "auto", "window", "6", NULL},
        20000);
}

TEST(a_stream_on_cuda) {
    unsetenv("QBATON_KERNEL_SHAPE");
    setenv("QBATON_CACHE_DIR", "cache", 1);
    countdown = 0;
    stream_rounds((const char *[]){"backend", "cuda", BRIEF_WINDOWS, NULL}, 40);
}

static void fail_on_a_gpu(const char *backend, const char *shape, int result) {
    setenv("QBATON_KERNEL_SHAPE", shape, 1);
    injected_result = result;
    const char *const settings[] = {"backend", backend,        "num_sets", "1", "pre_iter",
                                    "2",       "set_max_iter", "2",        NULL};
    /* The kernels that sample and count enter the cache only once many shots have tested them. */
    use_everything(settings, MOST_SHOTS);
    fail_each_call(use_everything, 16, settings);
}

TEST(cuda_out_of_memory) {
    fail_on_a_gpu("cuda", "tiled=0", QB_CU_OUT_OF_MEMORY);
}

TEST(cuda_failing_while_tiled) {
    fail_on_a_gpu("cuda", "tiled=1,threads=32,launch_iterations=3", QB_CU_INVALID_CONTEXT);
}

TEST(cuda_failing_on_small_batches) {
    unsetenv("QBATON_KERNEL_SHAPE");
    setenv("QBATON_CACHE_DIR", "cache", 1); /* Two compilations for each fault take too long. */
    injected_result = QB_CU_INVALID_CONTEXT;
    fail_each_call(decode_one_by_one, 5,
                   (const char *[]){"backend", "cuda", "algorithm", "bp", "max_iter", "2", NULL});
}

TEST(cuda_failing_with_priors) {
    unsetenv("QBATON_KERNEL_SHAPE");
    setenv("QBATON_CACHE_DIR", "cache", 1);
    const char *const settings[] = {"backend", "cuda", "algorithm", "bp", "max_iter", "3", NULL};
    decode_with_priors(settings, MOST_SHOTS); /* This brings every kernel into the cache. */
    injected_result = QB_CU_OUT_OF_MEMORY;
    fail_each_call(decode_with_priors, 2, settings);
    injected_result = QB_CU_INVALID_CONTEXT;
    fail_each_call(decode_with_priors, 2, settings);
}

TEST(cuda_out_of_memory_while_correlated) {
    unsetenv("QBATON_KERNEL_SHAPE");
    setenv("QBATON_CACHE_DIR", "cache", 1);
    const char *const settings[] = {"backend", "cuda", BRIEFLY_CORRELATED, NULL};
    decode_correlated(settings, MOST_SHOTS); /* This brings every kernel into the cache. */
    injected_result = QB_CU_OUT_OF_MEMORY;
    fail_each_call(decode_correlated, 2, settings);
}

TEST(opencl_out_of_resources) {
    fail_on_a_gpu("opencl", "tiled=0", QB_CL_OUT_OF_RESOURCES);
}

/* The argument names the GPU back end to test. With no argument, reference and cpu are tested. */
int main(int count, char **words) {
    const struct CMUnitTest host[] = {
        cmocka_unit_test(the_reference_with_osd), cmocka_unit_test(threads_with_relay_and_osd),
        cmocka_unit_test(priors_on_the_host),     cmocka_unit_test(correlated_on_the_host),
        cmocka_unit_test(auto_on_the_host),       cmocka_unit_test(a_stream_on_the_host),
        cmocka_unit_test(a_walk_on_the_host),     cmocka_unit_test(other_rules_and_schedules)};
    const struct CMUnitTest cuda[] = {cmocka_unit_test(cuda_out_of_memory),
                                      cmocka_unit_test(cuda_failing_while_tiled),
                                      cmocka_unit_test(cuda_failing_on_small_batches),
                                      cmocka_unit_test(cuda_failing_with_priors),
                                      cmocka_unit_test(cuda_out_of_memory_while_correlated),
                                      cmocka_unit_test(a_stream_on_cuda)};
    const struct CMUnitTest opencl[] = {cmocka_unit_test(opencl_out_of_resources)};
    if (count < 2)
        return cmocka_run_group_tests(host, NULL, NULL);
    if (qb_backend_probe(words[1], NULL, 0) != QB_OK) {
        print_message("Skipped: %s\n", qb_last_error());
        return SKIPPED;
    }
    if (strcmp(words[1], "cuda") == 0) {
        interpose_on_cuda();
        return cmocka_run_group_tests(cuda, NULL, NULL);
    }
    interpose_on_opencl();
    return cmocka_run_group_tests(opencl, NULL, NULL);
}
