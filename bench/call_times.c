/* Times each call of qb_decode_batch, for bench/gpu_comparison.py and bench/against_release.py.
 *
 *     call_times MODEL SHOTS SHOTS_PER_CALL PREDICTIONS [OPTION VALUE]...
 *
 * The program decodes the b8 file SHOTS twice, and the first pass only warms the decoder up. It
 * prints the seconds of each call of the second pass, and writes the file PREDICTIONS in b8. */
#include "base/clock.h"

#include <qbaton.h>
#include <stdio.h>
#include <stdlib.h>

/* The positions of the command line's arguments. */
enum { MODEL = 1, SHOTS, SHOTS_PER_CALL, PREDICTIONS, OPTIONS };

static void require(int holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "call_times: %s\n", what);
    exit(1);
}

static void check(qb_status status) {
    require(status == QB_OK, qb_last_error());
}

static void *read_file(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    require(file && !fseek(file, 0, SEEK_END), path);
    *bytes = (size_t)ftell(file);
    void *content = malloc(*bytes);
    require(content && !fseek(file, 0, SEEK_SET) && fread(content, *bytes, 1, file) &&
                !fclose(file),
            path);
    return content;
}

int main(int argc, char **argv) {
    require(argc >= OPTIONS, "too few arguments");
    size_t text_bytes, input_bytes;
    char *text = read_file(argv[MODEL], &text_bytes);
    uint8_t *shots = read_file(argv[SHOTS], &input_bytes);
    qb_model *model;
    qb_options *options;
    qb_decoder *decoder;
    check(qb_model_from_dem(text, text_bytes, &model));
    check(qb_options_create(&options));
    for (int k = OPTIONS; k + 1 < argc; k += 2)
        check(qb_options_set(options, argv[k], argv[k + 1]));
    check(qb_decoder_create(model, options, &decoder));

    const size_t shots_per_call = strtoul(argv[SHOTS_PER_CALL], NULL, 10);
    const size_t shot_bytes_per_call = shots_per_call * ((qb_model_num_detectors(model) + 7) / 8);
    const size_t prediction_bytes_per_call =
        shots_per_call * ((qb_model_num_observables(model) + 7) / 8);
    require(shot_bytes_per_call && prediction_bytes_per_call && shot_bytes_per_call <= input_bytes,
            "nothing to time");
    const size_t calls = input_bytes / shot_bytes_per_call;
    uint8_t *predictions = calloc(calls, prediction_bytes_per_call);
    double *seconds = calloc(calls, sizeof *seconds);
    require(predictions && seconds, "out of memory");
    for (int pass = 0; pass < 2; pass++)
        for (size_t call = 0; call < calls; call++) {
            const double start = qb_seconds();
            check(qb_decode_batch(decoder, shots + call * shot_bytes_per_call, shots_per_call,
                                  predictions + call * prediction_bytes_per_call));
            seconds[call] = qb_seconds() - start;
        }
    for (size_t call = 0; call < calls; call++)
        printf("%.9f\n", seconds[call]);
    FILE *file = fopen(argv[PREDICTIONS], "wb");
    require(file && fwrite(predictions, prediction_bytes_per_call, calls, file) == calls &&
                !fclose(file),
            argv[PREDICTIONS]);

    qb_decoder_free(decoder);
    qb_options_free(options);
    qb_model_free(model);
    free(seconds);
    free(predictions);
    free(shots);
    free(text);
    return 0;
}
