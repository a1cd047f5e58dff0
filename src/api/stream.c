/* The public functions of a stream, and those that tell a decoder's rounds. */
#include "window/stream.h"
#include "api/decoder.h"
#include "model/compact.h"
#include "stage/host_results.h"

enum { MOST_SHOTS = 1 << 20 };

struct qb_stream {
    qb_arena arena;
    qb_decoder *decoder;
    qb_rolling rolling;
};

static const qb_window_plan *plan_of(const qb_decoder *decoder) {
    static const qb_window_plan NONE;
    return decoder && decoder->stages.windows ? decoder->stages.windows->plan : &NONE;
}

size_t qb_decoder_window(const qb_decoder *decoder) {
    return plan_of(decoder)->window;
}

size_t qb_decoder_commit(const qb_decoder *decoder) {
    return plan_of(decoder)->commit;
}

size_t qb_decoder_num_rounds(const qb_decoder *decoder) {
    return plan_of(decoder)->timeline.rounds.count;
}

static qb_status require_windows(const qb_decoder *decoder) {
    QB_REQUIRE(qb_decoder_window(decoder), QB_ERROR_INVALID,
               "the decoder has no windows; set the option window");
    return QB_OK;
}

/* A detector that is not in the graph is given the round of the last one before it that is. */
qb_status qb_decoder_detector_rounds(const qb_decoder *decoder, uint32_t *rounds) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(rounds);
    QB_TRY(require_windows(decoder));
    const uint32_t *found = plan_of(decoder)->timeline.rounds.of_detectors;
    const qb_compact_model *compact = decoder->stages.whole->model->compact;
    for (size_t detector = 0, kept = 0; detector < decoder->model->num_detectors; detector++) {
        kept += !compact ||
                (kept + 1 < compact->model.num_detectors && compact->detectors[kept] == detector);
        rounds[detector] = kept ? found[kept - 1] : 0;
    }
    return QB_OK;
}

qb_status qb_stream_open(qb_decoder *decoder, size_t num_shots, qb_stream **stream) {
    QB_REQUIRE_ARGUMENT(stream);
    *stream = NULL;
    QB_REQUIRE_ARGUMENT(decoder);
    QB_TRY(require_windows(decoder));
    QB_REQUIRE(num_shots && num_shots <= MOST_SHOTS, num_shots ? QB_ERROR_LIMIT : QB_ERROR_INVALID,
               "a stream has from 1 to %d shots, not %zu", MOST_SHOTS, num_shots);
    QB_REQUIRE(!decoder->model->compact, QB_ERROR_UNSUPPORTED,
               "a stream cannot take a model %s; decode its shots as batches",
               decoder->model->num_heralded ? "with heralds" : "in which most detectors are idle");
    QB_REQUIRE(decoder->model->num_observables, QB_ERROR_INVALID,
               "the model has no observables, so a stream would have no flips to give");
    if (decoder->stages.placement.device)
        QB_TRY(qb_device_require_usable(decoder->stages.placement.device));
    qb_stream *opened;
    QB_NEW(opened);
    opened->decoder = decoder;
    decoder->references++;
    const qb_status status = qb_rolling_init(&opened->rolling, decoder->stages.windows, num_shots,
                                             decoder->stages.recipe.relay.threads, &opened->arena);
    if (status == QB_OK)
        *stream = opened;
    else
        qb_stream_free(opened);
    return status;
}

void qb_stream_free(qb_stream *stream) {
    if (!stream)
        return;
    qb_decoder *decoder = stream->decoder;
    qb_arena_free(&stream->arena);
    qb_decoder_free(decoder);
}

size_t qb_stream_round_size(const qb_stream *stream) {
    return stream ? qb_rolling_round_size(&stream->rolling, false) : 0;
}

size_t qb_stream_last_round_size(const qb_stream *stream) {
    return stream ? qb_rolling_round_size(&stream->rolling, true) : 0;
}

qb_status qb_stream_push(qb_stream *stream, const uint8_t *events, size_t num_detectors) {
    QB_REQUIRE_ARGUMENT(stream);
    QB_REQUIRE_ARGUMENT(events);
    return qb_rolling_push(&stream->rolling, events, num_detectors, false);
}

qb_status qb_stream_finish(qb_stream *stream, const uint8_t *events, size_t num_detectors) {
    QB_REQUIRE_ARGUMENT(stream);
    QB_REQUIRE_ARGUMENT(events);
    return qb_rolling_push(&stream->rolling, events, num_detectors, true);
}

size_t qb_stream_committed_rounds(const qb_stream *stream) {
    return stream ? qb_rolling_committed_rounds(&stream->rolling) : 0;
}

qb_status qb_stream_read(const qb_stream *stream, const qb_results *results) {
    QB_REQUIRE_ARGUMENT(stream);
    QB_REQUIRE_ARGUMENT(results);
    qb_results own = {0};
    QB_TRY(qb_copy_results(results, &own));
    QB_REQUIRE(!own.errors && !own.posteriors && !own.weight, QB_ERROR_INVALID,
               "a stream keeps no errors, posteriors or weight");
    return qb_write_host_results(stream->decoder->stages.whole, &stream->rolling.batch, 0, &own);
}

void qb_stream_reset(qb_stream *stream) {
    if (stream)
        qb_rolling_reset(&stream->rolling);
}
