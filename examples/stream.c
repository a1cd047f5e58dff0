/* Streams a thousand rounds of a three-bit repetition code, from a model of only nine. */
#include <qbaton.h>
#include <stdio.h>
#include <string.h>

/* A round has two detectors. Its bits may flip, and so may its two measurements. */
static const char MODEL[] = "repeat 8 {\n"
                            "    error(0.01) D0 L0\n error(0.01) D0 D1\n error(0.01) D1\n"
                            "    error(0.01) D0 D2\n error(0.01) D1 D3\n shift_detectors 2\n"
                            "}\n"
                            "error(0.01) D0 L0\n error(0.01) D0 D1\n error(0.01) D1";

static qb_status run(qb_stream *stream) {
    uint8_t flips = 0;
    const uint8_t no_events = 0;
    const qb_results results = {.size = sizeof results, .observables = &flips};
    qb_status status = QB_OK;
    for (size_t round = 0; round < 999 && status == QB_OK; round++) {
        const uint8_t events = round == 500; /* The first bit flips in this round. */
        const uint8_t before = flips;
        status = qb_stream_push(stream, &events, 2);
        if (status == QB_OK)
            status = qb_stream_read(stream, &results);
        if (flips != before)
            printf("L0=%d, known in round %zu\n", flips, round);
    }
    if (status == QB_OK)
        status = qb_stream_finish(stream, &no_events, 2);
    if (status == QB_OK)
        status = qb_stream_read(stream, &results);
    printf("L0=%d after %zu rounds\n", flips, qb_stream_committed_rounds(stream));
    return status;
}

int main(void) {
    qb_model *model = NULL;
    qb_options *options = NULL;
    qb_decoder *decoder = NULL;
    qb_stream *stream = NULL;
    const int failed = qb_model_from_dem(MODEL, strlen(MODEL), &model) ||
                       qb_options_create(&options) || qb_options_set(options, "preset", "auto") ||
                       qb_options_set(options, "window", "6") ||
                       qb_decoder_create(model, options, &decoder) ||
                       qb_stream_open(decoder, 1, &stream) || run(stream);
    if (failed)
        fprintf(stderr, "%s\n", qb_last_error());
    qb_stream_free(stream);
    qb_decoder_free(decoder);
    qb_options_free(options);
    qb_model_free(model);
    return failed;
}
