/* The public face of a decoder. */
#include "api/backend.h"
#include "compose/escalate.h"
#include "osd/osd.h"
#include "compose/count.h"

#include <string.h>

struct qb_decoder {
    qb_arena arena;
    qb_model *model;
    qb_problem problem;
    const qb_backend *backend;
    qb_engine *engine;
    qb_osd *osds;       /* Per thread, if OSD is on. */
    qb_sampler sampler; /* Made when it is first needed. */
    char fallback_reason[QB_MESSAGE_BYTES];
    qb_progress_callback progress;
    void *progress_context;
};

static qb_status prepare(qb_decoder *decoder, const qb_options *options) {
    qb_settings settings;
    QB_TRY(qb_options_resolve(options, &settings));
    QB_TRY(qb_problem_init(&decoder->problem, decoder->model, &settings, &decoder->arena));
    if (settings.osd)
        QB_TAKE(&decoder->arena, decoder->osds, settings.threads);
    return qb_engine_create(&decoder->problem, &decoder->backend, &decoder->engine,
                            decoder->fallback_reason);
}

qb_status qb_decoder_create(const qb_model *model, const qb_options *options,
                            qb_decoder **decoder) {
    QB_REQUIRE_ARGUMENT(decoder);
    *decoder = NULL;
    QB_REQUIRE_ARGUMENT(model);
    qb_decoder *created;
    QB_NEW(created);
    created->model = qb_model_retain(model);
    const qb_status status = prepare(created, options);
    if (status == QB_OK)
        *decoder = created;
    else
        qb_decoder_free(created);
    return status;
}

void qb_decoder_free(qb_decoder *decoder) {
    if (!decoder)
        return;
    if (decoder->engine)
        decoder->engine->destroy(decoder->engine);
    for (size_t k = 0; decoder->osds && k < decoder->problem.settings.threads; k++)
        qb_osd_free(&decoder->osds[k]);
    qb_model_free(decoder->model);
    qb_arena_free(&decoder->arena);
}

const char *qb_decoder_backend(const qb_decoder *decoder) {
    return decoder ? decoder->backend->name : NULL;
}

const char *qb_decoder_device_name(const qb_decoder *decoder) {
    return decoder ? decoder->engine->device : NULL;
}

const char *qb_decoder_kernel_shape(const qb_decoder *decoder) {
    return decoder ? decoder->engine->shape : NULL;
}

const char *qb_decoder_fallback_reason(const qb_decoder *decoder) {
    return decoder && decoder->fallback_reason[0] ? decoder->fallback_reason : NULL;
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
                   "%s asks for an output that version " QB_VERSION " does not have", name);
    memcpy(copy, given, qb_min(size, known));
    return QB_OK;
}

#define SIZE_UP_TO(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

static qb_batch batch_for(const qb_decoder *decoder, size_t num_shots) {
    return (qb_batch){.problem = &decoder->problem,
                      .num_shots = num_shots,
                      .shot_bytes = qb_bytes_for(decoder->model->num_detectors),
                      .progress = decoder->progress,
                      .progress_context = decoder->progress_context};
}

static qb_status decode(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                        const qb_results *results, bool on_device) {
    qb_batch batch = batch_for(decoder, num_shots);
    batch.shots = shots ? shots : (const uint8_t *)"";
    batch.on_device = on_device;
    QB_TRY(copy_struct("results", results, SIZE_UP_TO(qb_results, gap), &batch.results,
                       sizeof batch.results));
    if (num_shots == 0)
        return QB_OK;
    if (batch.shot_bytes)
        QB_REQUIRE_ARGUMENT(shots);
    return qb_decode_with_osd(decoder->engine, &batch, decoder->osds);
}

qb_status qb_decode_detailed(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                             const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    return decode(decoder, shots, num_shots, results, false);
}

qb_status qb_decode_on_device(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                              const qb_results *results) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(results);
    QB_REQUIRE(decoder->engine->takes_device_memory, QB_ERROR_UNSUPPORTED,
               "backend %s cannot read shots on a GPU; use backend cuda, or copy them to the host",
               decoder->backend->name);
    QB_REQUIRE(!decoder->osds, QB_ERROR_UNSUPPORTED,
               "OSD runs on the host and cannot read shots on a GPU; copy them to the host");
    return decode(decoder, shots, num_shots, results, true);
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

qb_status qb_count_failures(qb_decoder *decoder, uint64_t seed, uint64_t first_shot,
                            size_t num_shots, qb_counts *counts) {
    QB_REQUIRE_ARGUMENT(decoder);
    QB_REQUIRE_ARGUMENT(counts);
    qb_counts own = {0};
    QB_TRY(
        copy_struct("counts", counts, SIZE_UP_TO(qb_counts, failing_capacity), &own, sizeof own));
    QB_TRY(qb_check_shot_range(first_shot, num_shots));
    QB_REQUIRE(decoder->model->num_observables, QB_ERROR_INVALID,
               "the model has no observables, so no prediction could fail");
    own = (qb_counts){own.size, .failing_shots = own.failing_shots,
                      .failing_capacity = own.failing_shots ? own.failing_capacity : 0};
    if (!decoder->sampler.model) {
        qb_sampler sampler;
        QB_TRY(qb_sampler_init(&sampler, decoder->model, 1, &decoder->arena));
        decoder->sampler = sampler;
    }
    const qb_experiment experiment = {&decoder->sampler, seed, first_shot, &own};
    qb_batch batch = batch_for(decoder, num_shots);
    batch.experiment = &experiment;
    if (num_shots)
        QB_TRY(qb_run_experiment(decoder->engine, &batch, decoder->osds));
    counts->failures = own.failures;
    counts->unconverged = own.unconverged;
    counts->unconverged_failures = own.unconverged_failures;
    return QB_OK;
}
