#include "sample/device_sampler.h"

#include "device/build.h"
#include "relay/gpu/sources.h"

enum { TESTED_SHOTS = 100 };

static qb_status upload_tables(qb_gpu_engine *engine, const qb_sampler *sampler) {
    const qb_model *model = sampler->model;
    const qb_lottery *flips = &sampler->more_flips, *errors = &sampler->errors;
    const struct {
        const void *data;
        size_t bytes;
    } tables[QB_SAMPLE_TABLES] = {
        [QB_SAMPLE_FLIP_LIMITS] = {flips->limits, flips->count * sizeof(uint64_t)},
        [QB_SAMPLE_FLIP_GUIDES] = {flips->guides, sizeof(uint32_t) << flips->guide_bits},
        [QB_SAMPLE_ERROR_LIMITS] = {errors->limits, errors->count * sizeof(uint64_t)},
        [QB_SAMPLE_ERROR_GUIDES] = {errors->guides, sizeof(uint32_t) << errors->guide_bits},
        [QB_SAMPLE_STARTS] = {model->checks.starts, errors->count * sizeof(uint32_t)},
        [QB_SAMPLE_DETECTORS] = {model->checks.items, model->num_edges * sizeof(uint32_t)},
        [QB_SAMPLE_CLASSES] = {model->classes, (errors->count - 1) * sizeof(uint32_t)},
        [QB_SAMPLE_DETECTOR_OFFSET] = {model->detector_offset, qb_bytes_for(model->num_detectors)}};
    qb_sample_numbers *numbers = &engine->sampling_numbers;
    *numbers = (qb_sample_numbers){.shot_bytes = (unsigned)qb_bytes_for(model->num_detectors),
                                   .num_errors = (unsigned)errors->count - 1,
                                   .fewest_flips = (unsigned)sampler->fewest_flips,
                                   .flip_guide_bits = flips->guide_bits,
                                   .error_guide_bits = errors->guide_bits};
    size_t total = 0;
    for (size_t k = 0; k < QB_SAMPLE_TABLES; total += qb_round_up(tables[k++].bytes, 8))
        numbers->offsets[k] = total;
    if (!engine->sampling.tables)
        QB_TRY(qb_gpu_allocate(engine, total, "the sampler's tables", &engine->sampling.tables));
    for (size_t k = 0; k < QB_SAMPLE_TABLES; k++)
        QB_TRY(qb_gpu_write(engine, engine->sampling.tables, numbers->offsets[k], tables[k].data,
                            tables[k].bytes));
    return QB_OK;
}

qb_status qb_sample_on_device(const qb_gpu_engine *engine, const qb_experiment *experiment,
                              const qb_chunk *chunk, qb_gpu_buffer to) {
    qb_sample_numbers numbers = engine->sampling_numbers;
    numbers.key = qb_sampling_key(experiment->seed);
    numbers.first_shot = experiment->first_shot + chunk->first;
    numbers.num_shots = (unsigned)chunk->shots;
    const qb_gpu_launch launch = {
        engine->sampling.kernel,
        qb_divide_up(chunk->shots, engine->sampling.threads),
        {[QB_BUFFER_TABLES] = engine->sampling.tables, [QB_BUFFER_OUTPUT] = to},
        &numbers,
        sizeof numbers};
    return engine->driver->launch(engine->gpu, chunk->queue, &launch);
}

static qb_status compare_with_host(const qb_gpu_engine *engine, const qb_experiment *experiment,
                                   qb_gpu_buffer *buffer, qb_arena *arena) {
    const qb_model *model = experiment->sampler->model;
    const size_t shot_bytes = qb_bytes_for(model->num_detectors);
    const size_t row_bytes = qb_bytes_for(model->num_observables);
    const size_t bytes = qb_sampled_bytes(TESTED_SHOTS, shot_bytes);
    uint8_t *shots, *observables;
    uint32_t *sampled;
    QB_TAKE(arena, shots, TESTED_SHOTS * shot_bytes);
    QB_TAKE(arena, observables, TESTED_SHOTS * row_bytes);
    QB_TAKE(arena, sampled, bytes / 4);
    qb_sampler_fill(experiment->sampler, experiment->seed, experiment->first_shot, TESTED_SHOTS,
                    shots, observables);
    QB_TRY(qb_gpu_allocate(engine, bytes, "the sampled shots", buffer));
    QB_TRY(qb_sample_on_device(engine, experiment, &(qb_chunk){.shots = TESTED_SHOTS}, *buffer));
    QB_TRY(engine->driver->download(engine->gpu, 0, sampled, *buffer, bytes));
    QB_TRY(engine->driver->wait(engine->gpu, 0));
    const uint32_t *classes = sampled + QB_CLASSES_AT(TESTED_SHOTS, shot_bytes);
    bool same = memcmp(sampled, shots, TESTED_SHOTS * shot_bytes) == 0;
    for (size_t k = 0; k < TESTED_SHOTS * row_bytes; k++)
        same &= (uint8_t)(classes[k / row_bytes] >> 8 * (k % row_bytes)) ==
                (observables[k] ^ model->observable_offset[k % row_bytes]);
    QB_REQUIRE(same, QB_ERROR_DEVICE,
               "%s failed a known-answer test: its sampled shots are not the host's. Update its "
               "driver or use another backend, and please report this",
               engine->info.name);
    return QB_OK;
}

qb_status qb_prepare_sampling(qb_gpu_engine *engine, const qb_experiment *experiment) {
    if (engine->sampling.kernel)
        return QB_OK;
    QB_TRY(upload_tables(engine, experiment->sampler));
    QB_TRY(qb_gpu_build_helper(engine, qb_sample_source, QB_FLOAT32, &engine->sampling));
    qb_arena arena = {0};
    qb_gpu_buffer buffer = 0;
    const qb_status status =
        qb_gpu_drain_on_failure(engine, compare_with_host(engine, experiment, &buffer, &arena));
    engine->driver->release(engine->gpu, buffer);
    qb_arena_free(&arena);
    if (status != QB_OK)
        qb_gpu_release_helper(engine, &engine->sampling);
    return status;
}

void qb_add_counts(const qb_gpu_engine *engine, const qb_experiment *experiment,
                   const qb_chunk *chunk) {
    const uint32_t *header = engine->outputs[chunk->queue].host.memory;
    qb_counts *counts = experiment->counts;
    const uint64_t failures = counts->failures + header[QB_HEADER_FAILURES];
    for (size_t word = 0; qb_lists_failures(counts) && 32 * word < chunk->shots; word++)
        for (uint32_t bits = header[QB_HEADER_WORDS + word]; bits; bits &= bits - 1)
            qb_note_failure(experiment, chunk->first + 32 * word + (size_t)__builtin_ctz(bits));
    counts->failures = failures;
    counts->unconverged += header[QB_HEADER_UNCONVERGED];
    counts->unconverged_failures += header[QB_HEADER_UNCONVERGED_FAILURES];
}
