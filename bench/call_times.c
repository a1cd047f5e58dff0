/* Times each call of qb_decode_batch.
 *
 *     call_times MODEL SHOTS SHOTS_PER_CALL PREDICTIONS [OPTION VALUE]...
 *
 * The program prepares a decoder, and decodes the b8 file SHOTS. It prints the seconds of each
 * call, and writes the file PREDICTIONS in b8. */
#include "timer.h"

/* The positions of the command line's arguments. */
enum { MODEL = 1, SHOTS, SHOTS_PER_CALL, PREDICTIONS, OPTIONS };

int main(int argc, char **argv) {
    require(argc >= OPTIONS, "too few arguments");
    size_t input_bytes;
    uint8_t *shots = read_file(argv[SHOTS], &input_bytes);
    qb_model *model;
    qb_decoder *decoder = make_decoder(argv[MODEL], argv + OPTIONS, &model);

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
    check(qb_prepare(decoder, shots, shots_per_call, NULL,
                     &(qb_results){sizeof(qb_results), predictions}));
    for (size_t call = 0; call < calls; call++) {
        const double start = qb_seconds();
        check(qb_decode_batch(decoder, shots + call * shot_bytes_per_call, shots_per_call,
                              predictions + call * prediction_bytes_per_call));
        seconds[call] = qb_seconds() - start;
    }
    for (size_t call = 0; call < calls; call++)
        printf("%.9f\n", seconds[call]);
    write_file(argv[PREDICTIONS], predictions, calls * prediction_bytes_per_call);

    qb_decoder_free(decoder);
    qb_model_free(model);
    free(seconds);
    free(predictions);
    free(shots);
    return 0;
}
