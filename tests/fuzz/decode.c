/* Fuzzes decoding. On any small model, with any options, the cpu back end must match the reference
 * bit for bit, and must agree with a brute-force search on which shots have a solution. */
#include "target.h"

#include "base/bits.h"

#include <math.h>

enum { MOST_ERRORS = 12, SHOTS = 6 };

static const double PRIORS[] = {0.1, 0.01, 0.3, 0.5, 0, 1, 0.9, 1e-9, 1e-300, 0.49999, 0.1, 0.02};

/* Five families of three options. Each row holds an option's name and then four values for it. */
static const char *const CHOICES[][3][5] = {
    {{"num_sets", "3", "0", "9", "1"},
     {"preset", "none", "fast", "balanced", "accurate"},
     {"osd_method", "none", "none", "osd_0", "osd_cs"}},
    {{"num_sets", "2", "5", "9", "1"},
     {"gamma0", "0", "1", "-1", "0.6"},
     {"gamma_dist_interval", "-1,1", "1,1", "-1,-1", "0,0.5"}},
    {{"algorithm", "bp", "bp", "bposd", "bposd"},
     {"max_iter", "1", "2", "9", "70"},
     {"early_exit", "true", "true", "true", "false"}},
    {{"algorithm", "bposd", "bposd", "bposd", "bposd"},
     {"osd_order", "0", "1", "3", "1000"},
     {"osd_ranking", "last", "average", "last", "average"}},
    {{"algorithm", "correlated", "correlated", "correlated", "correlated"},
     {"max_passes", "3", "4", "7", "10"},
     {"osd_method", "none", "none", "osd_0", "osd_cs"}},
};

enum { FAMILIES = QB_COUNT_OF(CHOICES), CORRELATED_FAMILY = FAMILIES - 1 };

typedef struct method {
    bool has_osd, is_correlated;
} method;

typedef struct problem {
    size_t detectors, errors;
    uint16_t columns[MOST_ERRORS], shots[SHOTS];
    uint8_t flips[MOST_ERRORS];
    double priors[MOST_ERRORS];
    qb_model *model;
} problem;

typedef struct answers {
    double posteriors[SHOTS * MOST_ERRORS], weight[SHOTS], gap[SHOTS];
    uint64_t failures;
    uint32_t iterations[SHOTS], legs[SHOTS], solutions[SHOTS];
    uint8_t errors[SHOTS * 2], observables[SHOTS], converged[SHOTS];
} answers;

/* Random errors hardly ever have two halves. So this makes each three of them a qubit's X on the
 * even detectors, its Z on the odd ones, and its Y. */
static void make_pauli(problem *made, size_t e) {
    if (e % 3 == 2) {
        made->columns[e] = made->columns[e - 1] ^ made->columns[e - 2];
        made->flips[e] = made->flips[e - 1] ^ made->flips[e - 2];
    } else {
        made->columns[e] &= (uint16_t)(0x5555 << e % 3);
    }
}

/* With 9 to 16 detectors, a packed shot is a little-endian uint16_t. */
static void make_problem(input *in, bool has_paulis, problem *made) {
    size_t starts[MOST_ERRORS + 1] = {0}, flip_starts[MOST_ERRORS + 1] = {0};
    uint32_t rows[MOST_ERRORS * 16], flips[MOST_ERRORS * 2];
    made->detectors = 9 + next_byte(in) % 8;
    made->errors = next_byte(in) % (MOST_ERRORS + 1);
    for (size_t e = 0; e < made->errors; e++) {
        const size_t kind = next_byte(in), low = next_byte(in);
        made->columns[e] = (uint16_t)((next_byte(in) << 8 | low) & ((1U << made->detectors) - 1));
        made->priors[e] = PRIORS[kind / 4 % QB_COUNT_OF(PRIORS)];
        made->flips[e] = (uint8_t)((kind >> 1 & 1) << (kind & 1));
        if (has_paulis && kind < 240)
            make_pauli(made, e);
        starts[e + 1] = starts[e];
        for (uint32_t row = 0; row < made->detectors; row++)
            if (made->columns[e] >> row & 1)
                rows[starts[e + 1]++] = row;
        flip_starts[e + 1] = flip_starts[e];
        for (uint32_t row = 0; row < 2; row++)
            if (made->flips[e] >> row & 1)
                flips[flip_starts[e + 1]++] = row;
    }
    for (size_t shot = 0; shot < SHOTS; shot++) {
        const size_t low = next_byte(in), chosen = next_byte(in) << 8 | low;
        made->shots[shot] = shot ? 0 : (uint16_t)chosen;
        for (size_t e = 0; shot && e < made->errors; e++)
            made->shots[shot] ^= chosen >> e & 1 ? made->columns[e] : 0;
    }
    EXPECT(qb_model_from_matrices(
               &(qb_sparse_matrix){made->detectors, made->errors, starts, rows}, made->priors,
               &(qb_sparse_matrix){2, made->errors, flip_starts, flips}, &made->model) == QB_OK);
}

static method choose_options(input *in, qb_options *options) {
    static const char *const PRECISIONS[] = {"fixed", "float32", "float64"};
    static const char *const SCALES[] = {"1", "0", "0.625", "0.001"};
    const size_t family = next_byte(in), picks = next_byte(in);
    bool has_osd = false;
    for (size_t k = 0; k < 3; k++) {
        const char *const *choice = CHOICES[family % FAMILIES][k],
                          *value = choice[1 + (picks >> 2 * k) % 4];
        EXPECT(qb_options_set(options, choice[0], value) == QB_OK);
        has_osd |= strstr(value, "osd") != NULL;
    }
    EXPECT(qb_options_set(options, "precision", PRECISIONS[family / FAMILIES % 3]) == QB_OK);
    EXPECT(qb_options_set(options, "alpha", SCALES[picks >> 6]) == QB_OK);
    EXPECT(qb_options_set(options, "threads", "1") == QB_OK);
    const bool is_correlated = family % FAMILIES == CORRELATED_FAMILY;
    if (is_correlated) {
        EXPECT(qb_options_set(options, "num_sets", "1") == QB_OK);
        EXPECT(qb_options_set(options, "pre_iter", family < 128 ? "1" : "9") == QB_OK);
        EXPECT(qb_options_set(options, "set_max_iter", "3") == QB_OK);
    }
    return (method){has_osd, is_correlated};
}

/* Returns false if correlated decoding refuses the model. */
static bool decode(const problem *given, qb_options *options, const char *backend, answers *out) {
    qb_decoder *decoder;
    qb_counts counts = {.size = sizeof counts};
    memset(out, 0, sizeof *out);
    const qb_results results = {sizeof results, out->observables, out->errors, out->posteriors,
                                out->converged, out->iterations,  out->legs,   out->weight,
                                out->solutions, out->gap};
    EXPECT(qb_options_set(options, "backend", backend) == QB_OK);
    const qb_status status = qb_decoder_create(given->model, options, &decoder);
    if (status == QB_ERROR_INVALID && strstr(qb_last_error(), "does not split"))
        return false;
    EXPECT(status == QB_OK);
    EXPECT(qb_decode_detailed(decoder, (const uint8_t *)given->shots, SHOTS, &results) == QB_OK);
    EXPECT(qb_count_failures(decoder, 1, 0, 2, &counts) == QB_OK);
    out->failures = counts.failures;
    qb_decoder_free(decoder);
    return true;
}

static double log_probability(const problem *given, size_t chosen, size_t shot) {
    unsigned left = given->shots[shot] & ((1U << given->detectors) - 1);
    for (size_t e = 0; e < given->errors; e++)
        left ^= chosen >> e & 1 ? given->columns[e] : 0;
    double total = left ? -INFINITY : 0;
    for (size_t e = 0; !left && e < given->errors; e++)
        total += log(chosen >> e & 1 ? given->priors[e] : 1 - given->priors[e]);
    return total;
}

static void check_by_brute_force(const problem *given, const answers *found, method used) {
    const size_t bytes = qb_bytes_for(given->errors);
    for (size_t shot = 0; shot < SHOTS; shot++) {
        size_t estimate = 0;
        for (size_t k = 0; k < bytes; k++)
            estimate |= (size_t)found->errors[shot * bytes + k] << 8 * k;
        const bool is_valid = log_probability(given, estimate, shot) > -INFINITY;
        /* Correlated decoding may leave a shot unconverged whose guess happens to be valid. */
        EXPECT(found->converged[shot] ? is_valid : !is_valid || used.is_correlated);
        unsigned flips = 0;
        for (size_t e = 0; e < given->errors; e++)
            flips ^= estimate >> e & 1 ? given->flips[e] : 0;
        EXPECT(!found->converged[shot] || found->observables[shot] == flips);
        EXPECT(found->gap[shot] >= 0 && found->weight[shot] >= 0);
        for (size_t chosen = 0;
             used.has_osd && !found->converged[shot] && !(chosen >> given->errors); chosen++)
            EXPECT(log_probability(given, chosen, shot) == -INFINITY);
    }
}

size_t inputs_accepted;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    qb_options *options;
    problem given;
    answers expected, found;
    EXPECT(qb_options_create(&options) == QB_OK);
    const method used = choose_options(&in, options);
    make_problem(&in, used.is_correlated, &given);
    inputs_accepted += given.errors > 0;
    if (decode(&given, options, "reference", &expected)) {
        EXPECT(decode(&given, options, "cpu", &found));
        EXPECT(memcmp((const char *)&found, (const char *)&expected, sizeof found) == 0);
        check_by_brute_force(&given, &found, used);
    }
    qb_model_free(given.model);
    qb_options_free(options);
    return 0;
}
