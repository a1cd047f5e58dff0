/* The public functions of a decoder, which check their arguments and hand the work to its stages.
 */
#include "api/decoder.h"

#include "compose/count.h"
#include "priors/call.h"
#include "stage/rehearsal.h"

#include <string.h>

static qb_status build(qb_decoder *decoder, const qb_options *options) {
    qb_recipe recipe;
    QB_TRY(qb_options_resolve(options, &recipe));
    return qb_stages_init(&decoder->stages, decoder->model, &recipe, &decoder->arena);
}

qb_status qb_decoder_create(const qb_model *model, const qb_options *options,
                            qb_decoder **decoder) {
    QB_REQUIRE_ARGUMENT(decoder);
    *decoder = NULL;
    QB_REQUIRE_ARGUMENT(model);
    qb_decoder *created;
    QB_NEW(created);
    created->references = 1;
    created->model = qb_model_retain(model);
    const qb_status status = build(created, options);
    if (status == QB_OK)
        *decoder = created;
    else
        qb_decoder_free(created);
    return status;
}

void qb_decoder_free(qb_decoder *decoder) {
    if (!decoder || --decoder->references)
        return;
    qb_model *model = decoder->model;
    qb_arena_free(&decoder->arena);
    qb_model_free(model);
}

const char *qb_decoder_backend(const qb_decoder *decoder) {
    return decoder ? decoder->stages.placement.backend->name : NULL;
}

const char *qb_decoder_device_name(const qb_decoder *decoder) {
    return decoder ? decoder->stages.hardware : NULL;
}

const char *qb_decoder_kernel_shape(const qb_decoder *decoder) {
    return decoder ? decoder->stages.kernel_shape : NULL;
}

const char *qb_decoder_recipe(const qb_decoder *decoder) {
    return decoder && *decoder->stages.description ? decoder->stages.description : NULL;
}

const char *qb_decoder_fallback_reason(const qb_decoder *decoder) {
    const char *reason = decoder ? decoder->stages.placement.passed_over : "";
    return *reason ? reason : NULL;
}

void qb_decoder_set_progress(qb_decoder *decoder, qb_progress_callback callback, void *context) {
    if (!decoder)
        return;
    decoder->progress = callback;
    decoder->progress_context = context;
}

/* The caller's struct, which starts with its size, may come from an older header or, with nothing
 * new asked for, from a newer one. */
static qb_status copy_struct(const char *name, const void *given, size_t first_release, void *copy,
                             size_t known) {
    const size_t size = *(const size_t *)given;
    QB_REQUIRE(size >= first_release && size <= 64 * sizeof(void *), QB_ERROR_INVALID,
               "%s.size is %zu; set it to sizeof(qb_%s)", name, size, name);
    for (size_t k = known; k < size; k++)
        QB_REQUIRE(!((const uint8_t *)given)[k], QB_ERROR_INVALID,
                   "%s sets a member that version " QB_VERSION " does not have", name);
    memcpy(copy, given, qb_min(size, known));
    return QB_OK;
}

#define SIZE_UP_TO(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

qb_status qb_copy_results(const qb_results *given, qb_results *copy) {
    return copy_struct("results", given, SIZE_UP_TO(qb_results, gap), copy, sizeof *copy);
}

static qb_status run_call(qb_decoder *decoder, qb_call *call, const qb_priors *priors) {
    qb_stages *stages = &decoder->stages;
    qb_priors own = {0};
    if (priors) {
        QB_TRY(copy_struct("priors", priors, SIZE_UP_TO(qb_priors, errors), &own, sizeof own));
        QB_TRY(qb_check_given(&own, decoder->model, call->num_shots));
        QB_TRY(qb_stages_add_weigher(stages));
    }
    const bool weighs = priors || decoder->model->num_heralded;
    call->stage = stages->whole;
    if (call->space == QB_ON_DEVICE)
        QB_TRY(qb_prepare_device_call(stages->placement.device, &decoder->error_table, call));
    if (!weighs)
        return qb_run_call(stages->pipeline, call);
    call->stage = &stages->weigher->stage;
    return qb_run_call_with_priors(stages->pipeline, stages->weigher, call, &own);
}

typedef struct request {
    qb_decoder *decoder;
    qb_call call;
    const qb_priors *priors;
} request;

/* A lone shot takes other paths than a batch does, and any later call may have only one. */
static qb_status rehearse_call(void *context) {
    const request *self = context;
    qb_call whole = self->call, lone = self->call;
    lone.num_shots = 1;
    QB_TRY(run_call(self->decoder, &whole, self->priors));
    return whole.num_shots == 1 ? QB_OK : run_call(self->decoder, &lone, self->priors);
}

typedef enum purpose { DECODE, PREPARE } purpose;

static qb_status serve(purpose why, qb_decoder *decoder, qb_space space, const uint8_t *shots,
                       size_t num_shots, const qb_priors *priors, const qb_results *results) {
    const qb_backend *backend = decoder->stages.placement.backend;
    QB_REQUIRE(space == QB_ON_HOST || (backend->driver && backend->driver->adopt),
               QB_ERROR_UNSUPPORTED,
               "backend %s cannot read shots on a GPU; use backend cuda, or copy them to the host",
               backend->name);
    qb_call call = {.space = space, shots ? shots : (const uint8_t *)"", num_shots};
    QB_TRY(qb_copy_results(results, &call.results));
    if (num_shots == 0)
        return QB_OK;
    if (decoder->model->num_detectors)
        QB_REQUIRE_ARGUMENT(shots);
    qb_progress progress =
        qb_progress_of_call(decoder->progress, decoder->progress_context, num_shots);
    qb_progress *former = qb_progress_enter(&progress);
    const qb_status status = why == DECODE
                                 ? run_call(decoder, &call, priors)
                                 : qb_rehearse(decoder->stages.pipeline->queues, QB_GPU_QUEUES,
                                               rehearse_call, &(request){decoder, call, priors});
    qb_progress_enter(former);
    return status;
}

qb_status qb_decode_detailed(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                             const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(DECODE, decoder, QB_ON_HOST, shots, num_shots, NULL, results);
}

qb_status qb_decode_on_device(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                              const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(DECODE, decoder, QB_ON_DEVICE, shots, num_shots, NULL, results);
}

qb_status qb_decode_with_priors(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                const qb_priors *priors, const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(DECODE, decoder, QB_ON_HOST, shots, num_shots, priors, results);
}

qb_status qb_decode_on_device_with_priors(qb_decoder *decoder, const uint8_t *shots,
                                          size_t num_shots, const qb_priors *priors,
                                          const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(DECODE, decoder, QB_ON_DEVICE, shots, num_shots, priors, results);
}

qb_status qb_prepare(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                     const qb_priors *priors, const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(PREPARE, decoder, QB_ON_HOST, shots, num_shots, priors, results);
}

qb_status qb_prepare_on_device(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                               const qb_priors *priors, const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return serve(PREPARE, decoder, QB_ON_DEVICE, shots, num_shots, priors, results);
}

qb_status qb_decode_batch(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                          uint8_t *predictions) {
    QB_REQUIRE_ARGUMENT(decoder);
    if (num_shots && decoder->model->num_observables)
        QB_REQUIRE_ARGUMENT(predictions);
    qb_results results = {.size = sizeof results};
    results.observables = predictions;
    return qb_decode_detailed(decoder, shots, num_shots, &results);
}

static qb_status count(qb_decoder *decoder, qb_shot_range shots, qb_counts *counts) {
    qb_progress progress =
        qb_progress_of_call(decoder->progress, decoder->progress_context, shots.count);
    qb_progress *former = qb_progress_enter(&progress);
    qb_status status = decoder->sampler.tables.host
                           ? QB_OK
                           : qb_sampler_init(&decoder->sampler, decoder->model, 1, &decoder->arena);
    if (status == QB_OK)
        status = qb_sample_and_count(decoder->stages.pipeline, &decoder->sampler,
                                     decoder->stages.whole, shots, counts);
    qb_progress_enter(former);
    return status;
}

qb_status qb_count_failures(qb_decoder *decoder, uint64_t seed, uint64_t first_shot,
                            size_t num_shots, qb_counts *counts) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(counts);
    qb_counts own = {0};
    QB_TRY(
        copy_struct("counts", counts, SIZE_UP_TO(qb_counts, failing_capacity), &own, sizeof own));
    QB_TRY(qb_check_shot_range(first_shot, num_shots));
    QB_REQUIRE(!own.gap_shots == !own.gap_failures, QB_ERROR_INVALID,
               "counts has only one of gap_shots and gap_failures");
    own.failures = own.unconverged = own.unconverged_failures = own.discards = 0;
    own.failing_capacity = own.failing_shots ? own.failing_capacity : 0;
    for (size_t bin = 0; own.gap_shots && bin < QB_GAP_BINS; bin++)
        own.gap_shots[bin] = own.gap_failures[bin] = 0;
    QB_TRY(count(decoder, (qb_shot_range){seed, first_shot, num_shots}, &own));
    counts->failures = own.failures;
    counts->unconverged = own.unconverged;
    counts->unconverged_failures = own.unconverged_failures;
    if (own.size >= SIZE_UP_TO(qb_counts, discards))
        counts->discards = own.discards;
    return QB_OK;
}
