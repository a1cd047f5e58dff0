/* Times each round of one stream.
 *
 *     stream_times MODEL ROUNDS FLIPS [OPTION VALUE]...
 *
 * The file ROUNDS has a packed row for each round, of which all must have one size. The program
 * prints the seconds that each round took to push and to read, and writes the last flips to FLIPS.
 */
#include "timer.h"

/* The positions of the command line's arguments. */
enum { MODEL = 1, ROUNDS, FLIPS, OPTIONS };

int main(int argc, char **argv) {
    require(argc >= OPTIONS, "too few arguments");
    size_t input_bytes;
    uint8_t *events = read_file(argv[ROUNDS], &input_bytes);
    qb_model *model;
    qb_stream *stream;
    qb_decoder *decoder = make_decoder(argv[MODEL], argv + OPTIONS, &model);
    check(qb_stream_open(decoder, 1, &stream));

    const size_t size = qb_stream_round_size(stream), round_bytes = (size + 7) / 8;
    const size_t rounds = input_bytes / round_bytes;
    const size_t flip_bytes = (qb_model_num_observables(model) + 7) / 8;
    const qb_results results = {sizeof results, calloc(flip_bytes, 1)};
    double *seconds = calloc(rounds, sizeof *seconds);
    require(results.observables && seconds, "out of memory");
    for (size_t round = 0; round < rounds; round++) {
        const double start = qb_seconds();
        check((round + 1 < rounds ? qb_stream_push
                                  : qb_stream_finish)(stream, events + round * round_bytes, size));
        check(qb_stream_read(stream, &results));
        seconds[round] = qb_seconds() - start;
    }
    for (size_t round = 0; round < rounds; round++)
        printf("%.9f\n", seconds[round]);
    write_file(argv[FLIPS], results.observables, flip_bytes);

    qb_stream_free(stream);
    qb_decoder_free(decoder);
    qb_model_free(model);
    free(seconds);
    free(results.observables);
    free(events);
    return 0;
}
