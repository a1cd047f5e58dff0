/* A user's program from the time of the first release. It prints the binary interface as its header
 * declares it, then uses the library. Built with the release's header or with today's, and run with
 * today's library, it must still print every line that it printed then. */
#include "qbaton.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define STATUS(name) printf("%s = %d\n", #name, name)
#define MEMBER(type, member)                                                                       \
    printf("%s.%s at %zu, %zu bytes\n", #type, #member, offsetof(type, member),                    \
           sizeof(((type *)0)->member))

enum { SHOTS = 6, ERRORS = 3 };

static void check(qb_status status) {
    if (status != QB_OK) {
        fprintf(stderr, "%s\n", qb_last_error());
        exit(1);
    }
}

static void print_declarations(void) {
    STATUS(QB_OK);
    STATUS(QB_ERROR_INVALID);
    STATUS(QB_ERROR_UNKNOWN_OPTION);
    STATUS(QB_ERROR_LIMIT);
    STATUS(QB_ERROR_MEMORY);
    STATUS(QB_ERROR_UNAVAILABLE);
    STATUS(QB_ERROR_UNSUPPORTED);
    STATUS(QB_ERROR_DEVICE);
    STATUS(QB_ERROR_IO);
    STATUS(QB_ERROR_CANCELLED);
    MEMBER(qb_sparse_matrix, rows);
    MEMBER(qb_sparse_matrix, columns);
    MEMBER(qb_sparse_matrix, column_starts);
    MEMBER(qb_sparse_matrix, row_indices);
    /* This struct has no `size` member by which the library could tell that it has grown. */
    printf("qb_sparse_matrix has %zu bytes\n", sizeof(qb_sparse_matrix));
    MEMBER(qb_option_info, name);
    MEMBER(qb_option_info, accepts);
    MEMBER(qb_option_info, default_value);
    MEMBER(qb_option_info, help);
    MEMBER(qb_option_info, algorithms);
    MEMBER(qb_results, size);
    MEMBER(qb_results, observables);
    MEMBER(qb_results, errors);
    MEMBER(qb_results, posteriors);
    MEMBER(qb_results, converged);
    MEMBER(qb_results, iterations);
    MEMBER(qb_results, legs);
    MEMBER(qb_results, weight);
    MEMBER(qb_results, solutions);
    MEMBER(qb_results, gap);
    MEMBER(qb_counts, size);
    MEMBER(qb_counts, failures);
    MEMBER(qb_counts, unconverged);
    MEMBER(qb_counts, unconverged_failures);
    MEMBER(qb_counts, failing_shots);
    MEMBER(qb_counts, failing_capacity);
}

static void print_options_and_backends(void) {
    const qb_option_info *option;
    for (size_t k = 0; (option = qb_option_at(k)); k++) {
        printf("option %s\n", option->name);
        if (option->default_value)
            printf("option %s defaults to %s\n", option->name, option->default_value);
    }
    for (size_t k = 0; qb_backend_at(k); k++)
        printf("backend %s\n", qb_backend_at(k));
}

static void print_results(const qb_model *model, qb_decoder *decoder) {
    uint8_t shots[SHOTS], flips[SHOTS], observables[SHOTS], errors[SHOTS], converged[SHOTS];
    uint32_t iterations[SHOTS], legs[SHOTS], solutions[SHOTS];
    double posteriors[SHOTS * ERRORS], weight[SHOTS], gap[SHOTS];
    /* Members by position, which is how the compiled program and the library agree on them. */
    qb_results results = {sizeof results, observables, errors, posteriors, converged,
                          iterations,     legs,        weight, solutions,  gap};
    check(qb_model_sample(model, 3, 100, SHOTS, shots, flips));
    check(qb_decode_detailed(decoder, shots, SHOTS, &results));
    for (int k = 0; k < SHOTS; k++)
        printf("shot %d: %d %d gives %d %d %d, %u %u %u, %.6f %.6f %.6f\n", k, shots[k], flips[k],
               observables[k], errors[k], converged[k], iterations[k], legs[k], solutions[k],
               weight[k], gap[k], posteriors[k * ERRORS + 1]);

    uint64_t failing[2];
    qb_counts counts = {.size = sizeof counts, .failing_shots = failing, .failing_capacity = 2};
    check(qb_count_failures(decoder, 3, 100, 1000, &counts));
    printf("%" PRIu64 " failures from shots %" PRIu64 " and %" PRIu64 " on\n", counts.failures,
           failing[0], failing[1]);
}

int main(void) {
    print_declarations();
    print_options_and_backends();

    const size_t check_starts[] = {0, 1, 3, 4}, observable_starts[] = {0, 1, 1, 1};
    const uint32_t check_rows[] = {0, 0, 1, 1}, observable_rows[] = {0};
    const qb_sparse_matrix checks = {2, ERRORS, check_starts, check_rows};
    const qb_sparse_matrix observables = {1, ERRORS, observable_starts, observable_rows};
    qb_model *model;
    qb_options *options;
    qb_decoder *decoder;
    check(qb_model_from_matrices(&checks, (double[]){0.3, 0.4, 0.35}, &observables, &model));
    check(qb_options_create(&options));
    check(qb_options_set(options, "backend", "cpu"));
    printf("an unknown option gives %d\n", qb_options_set(options, "no_such_option", "1"));
    printf("a bad value gives %d\n", qb_options_set(options, "num_sets", "-1"));
    check(qb_decoder_create(model, options, &decoder));
    print_results(model, decoder);
    qb_decoder_free(decoder);
    qb_options_free(options);
    qb_model_free(model);
    return 0;
}
