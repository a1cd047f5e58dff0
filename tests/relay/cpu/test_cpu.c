/* The cpu back end against the reference on random graphs: every instruction set that runs here,
 * with several decoders on several threads each. An argument names a set that must be among them.
 */
#include "base/bits.h"
#include "qbaton.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKS = 70, OBSERVABLES = 9, ERRORS = 260, SHOTS = 150, SHOT_BYTES = (CHECKS + 7) / 8 };

static const char *const SETS[] = {"portable", "sse4.1", "avx2", "avx512", "neon"};
static const char *const PRECISIONS[] = {"fixed", "float32", "float64"};
static const char *const OPTIONS[][13] = {
    {"num_sets", "11", "pre_iter", "6", "set_max_iter", "4", "stop_nconv", "3", "osd_method",
     "osd_0"},
    {"num_sets", "2", "pre_iter", "9", "set_max_iter", "5", "alpha", "0", "gamma0", "-0.9",
     "preset", "fast"},
    {"algorithm", "bposd", "max_iter", "12", "osd_ranking", "average"},
    {"algorithm", "bp", "max_iter", "20", "alpha", "1", "early_exit", "false"},
};

typedef struct answers {
    uint8_t observables[SHOTS][(OBSERVABLES + 7) / 8], errors[SHOTS][(ERRORS + 7) / 8];
    uint8_t converged[SHOTS];
    uint32_t iterations[SHOTS], legs[SHOTS], solutions[SHOTS];
    double posteriors[SHOTS][ERRORS], weight[SHOTS], gap[SHOTS];
} answers;

typedef struct trial {
    const qb_model *model;
    const uint8_t *shots;
    const char *const *options, *precision, *backend, *set;
    bool ran;
    answers found;
} trial;

static void require(qb_status status) {
    if (status != QB_OK) {
        fprintf(stderr, "%s\n", qb_last_error());
        exit(1);
    }
}

static qb_model *random_case(uint64_t seed, uint8_t *shots) {
    static const double PRIORS[] = {0.02, 0.02, 0.01, 0.003, 0.1, 1e-20, 0.02, 0.97};
    size_t starts[ERRORS + 1] = {0}, flip_starts[ERRORS + 1] = {0};
    uint32_t rows[ERRORS * 24], flips[ERRORS];
    double priors[ERRORS];
    uint64_t counter = 0;
    memset(shots, 0, (size_t)SHOTS * SHOT_BYTES);
    for (size_t e = 0; e < ERRORS; e++) {
        const size_t degree = 1 + qb_random_at(seed, counter++) % (e % 10 ? 4 : 24);
        priors[e] = PRIORS[qb_random_at(seed, counter++) % QB_COUNT_OF(PRIORS)];
        flips[e] = (uint32_t)(qb_random_at(seed, counter++) % OBSERVABLES);
        flip_starts[e + 1] = e + 1;
        starts[e + 1] = starts[e] + degree;
        for (size_t k = starts[e]; k < starts[e + 1]; k++)
            rows[k] = (uint32_t)(qb_random_at(seed, counter++) % CHECKS);
        for (size_t shot = 0; shot < SHOTS; shot++)
            if ((double)qb_random_at(seed, counter++) < priors[e] * 0x1p64)
                for (size_t k = starts[e]; k < starts[e + 1]; k++)
                    qb_flip_bit(shots + shot * SHOT_BYTES, rows[k]);
    }
    qb_model *model;
    require(qb_model_from_matrices(&(qb_sparse_matrix){CHECKS, ERRORS, starts, rows}, priors,
                                   &(qb_sparse_matrix){OBSERVABLES, ERRORS, flip_starts, flips},
                                   &model));
    return model;
}

static int carry_on(void *context, size_t shots_done) {
    (void)context;
    return shots_done > SHOTS;
}

/* The first shots go one by one, and the rest as a batch. */
static void *run_trial(void *argument) {
    trial *self = argument;
    qb_options *options;
    qb_decoder *decoder;
    const char *const common[] = {"precision",       self->precision, "backend", self->backend,
                                  "instruction_set", self->set,       "threads", "3"};
    require(qb_options_create(&options));
    for (size_t k = 0; k < QB_COUNT_OF(common); k += 2)
        require(qb_options_set(options, common[k], common[k + 1]));
    for (const char *const *option = self->options; *option; option += 2)
        require(qb_options_set(options, option[0], option[1]));
    require(qb_decoder_create(self->model, options, &decoder));
    qb_decoder_set_progress(decoder, carry_on, NULL);
    self->ran =
        strcmp(self->backend, "cpu") != 0 || strstr(qb_decoder_device_name(decoder), self->set);
    for (size_t k = 0, count; self->ran && k < SHOTS; k += count) {
        answers *out = &self->found;
        const qb_results results = {sizeof results,     out->observables[k], out->errors[k],
                                    out->posteriors[k], &out->converged[k],  &out->iterations[k],
                                    &out->legs[k],      &out->weight[k],     &out->solutions[k],
                                    &out->gap[k]};
        count = k < 6 ? 1 : SHOTS - k;
        require(qb_decode_detailed(decoder, self->shots + k * SHOT_BYTES, count, &results));
    }
    qb_decoder_free(decoder);
    qb_options_free(options);
    return NULL;
}

int main(int count, char **words) {
    static trial expected, trials[QB_COUNT_OF(SETS)];
    uint8_t shots[SHOTS * SHOT_BYTES];
    int passed = 0, failed = 0;
    for (size_t seed = 0; seed < 2 * QB_COUNT_OF(OPTIONS) * QB_COUNT_OF(PRECISIONS); seed++) {
        qb_model *model = random_case(seed, shots);
        expected =
            (trial){model, shots, OPTIONS[seed % 4], PRECISIONS[seed % 3], "reference", "auto"};
        pthread_t threads[QB_COUNT_OF(SETS)];
        for (size_t k = 0; k < QB_COUNT_OF(SETS); k++) {
            trials[k] = (trial){model, shots, expected.options, expected.precision, "cpu", SETS[k]};
            require(pthread_create(&threads[k], NULL, run_trial, &trials[k]) ? QB_ERROR_MEMORY
                                                                             : QB_OK);
        }
        run_trial(&expected);
        for (size_t k = 0; k < QB_COUNT_OF(SETS); k++) {
            pthread_join(threads[k], NULL);
            if (!trials[k].ran && (count < 2 || strcmp(words[1], SETS[k]) != 0)) {
                if (seed == 0)
                    printf("skipped %s: this processor does not have it\n", SETS[k]);
            } else if (memcmp((const char *)&trials[k].found, (const char *)&expected.found,
                              sizeof(answers)) == 0) {
                passed++;
            } else {
                failed++;
                printf("%s differs from the reference on case %zu\n", SETS[k], seed);
            }
        }
        qb_model_free(model);
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
