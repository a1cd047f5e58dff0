#include "stage/pipeline.h"

#include "base/clock.h"
#include "stage/device_results.h"
#include "relay/gpu/zero_copy.h"
#include "relay/gpu/launch.h"
#include "sample/device_sampler.h"
#include "relay/gpu/scalars.h"
#include "device/queue.h"

enum { HEADER_BYTES = 4 * QB_HEADER_WORDS, LARGEST_BUDGET = 1 << 30 };
static const double SHORT_LAUNCH_SECONDS = 0.1;

typedef struct chunking {
    size_t queues, launches, shots, bytes;
} chunking;

/* The tiled kernel's launches share one scratch buffer, so they take turns. Nothing then hides
 * a chunk's slowest shots, so its chunks are long. */
static const chunking RESIDENT = {QB_GPU_QUEUES, QB_GPU_QUEUES, 1 << 16, 16 << 20};
static const chunking TILED = {2, 1, 1 << 20, 256 << 20};

typedef struct pipeline {
    qb_gpu_engine *engine;
    qb_batch *batch;
    qb_record_layout record;
    size_t queues, launches, chunk_shots;
} pipeline;

static size_t output_bytes(const pipeline *self, size_t shots) {
    return HEADER_BYTES +
           4 * (self->batch->experiment ? qb_divide_up(shots, 32) : shots * self->record.words);
}

static qb_status reserve_queues(const pipeline *self) {
    qb_gpu_engine *engine = self->engine;
    const qb_batch *batch = self->batch;
    const size_t input = self->chunk_shots * batch->shot_bytes;
    const size_t output = output_bytes(self, self->chunk_shots);
    for (size_t queue = 0; queue < self->queues && queue * self->chunk_shots < batch->num_shots;
         queue++) {
        if (batch->experiment)
            QB_TRY(qb_staging_reserve(engine, &engine->inputs[queue], 0,
                                      qb_sampled_bytes(self->chunk_shots, batch->shot_bytes)));
        else if (!batch->on_device)
            QB_TRY(qb_staging_reserve(engine, &engine->inputs[queue], input, input));
        QB_TRY(qb_staging_reserve(engine, &engine->outputs[queue],
                                  batch->on_device ? HEADER_BYTES : output, output));
    }
    return QB_OK;
}

/* With little memory, chunks get shorter. */
static qb_status size_chunks(pipeline *self) {
    const chunking *limits = self->engine->shape.tiled ? &TILED : &RESIDENT;
    const size_t shot_bytes =
        qb_max(self->batch->shot_bytes + sizeof(uint32_t), 4 * (size_t)self->record.words);
    self->queues = limits->queues;
    self->launches = limits->launches;
    self->chunk_shots = qb_max(1, qb_min(qb_min(limits->shots, self->batch->num_shots),
                                         (limits->bytes - HEADER_BYTES) / shot_bytes));
    for (;; self->chunk_shots /= 2) {
        const qb_status status = reserve_queues(self);
        if (status != QB_ERROR_MEMORY || self->chunk_shots == 1)
            return status;
        qb_staging_release(self->engine);
    }
}

static qb_chunk chunk_at(const pipeline *self, size_t index) {
    const size_t first = index * self->chunk_shots;
    return (qb_chunk){index % self->queues, first,
                      qb_min(self->chunk_shots, self->batch->num_shots - first), self->record};
}

static qb_status download(const pipeline *self, const qb_chunk *chunk, bool with_records) {
    const qb_gpu_engine *engine = self->engine;
    const qb_gpu_staging *output = &engine->outputs[chunk->queue];
    const qb_batch *batch = self->batch;
    const bool wanted =
        batch->experiment ? qb_lists_failures(batch->experiment->counts) : !batch->on_device;
    const size_t records = with_records && wanted ? chunk->shots : 0;
    return engine->driver->download(engine->gpu, chunk->queue, output->host.memory, output->device,
                                    output_bytes(self, records));
}

static qb_status submit(const pipeline *self, qb_chunk chunk) {
    const qb_gpu_engine *engine = self->engine;
    const qb_batch *batch = self->batch;
    const qb_gpu_staging *input = &engine->inputs[chunk.queue];
    if (batch->experiment) {
        QB_TRY(qb_sample_on_device(engine, batch->experiment, &chunk, input->device));
    } else if (!batch->on_device) {
        const size_t bytes = chunk.shots * batch->shot_bytes;
        memcpy(input->host.memory, batch->shots + chunk.first * batch->shot_bytes, bytes);
        QB_TRY(engine->driver->upload(engine->gpu, chunk.queue, input->device, 0,
                                      input->host.memory, bytes));
    }
    QB_TRY(engine->driver->zero(engine->gpu, chunk.queue, engine->outputs[chunk.queue].device,
                                output_bytes(self, chunk.shots) / 4));
    QB_TRY(qb_launch_chunk(engine, batch, &chunk, QB_LAUNCH_FIRST));
    return download(self, &chunk, true);
}

/* A launch that had no shots left to take may have been short only because the device was idle. */
static void adapt_budget(const pipeline *self, const qb_chunk *chunk, size_t shots_taken,
                         double seconds) {
    qb_gpu_engine *engine = self->engine;
    const size_t lanes = qb_word_lanes(self->batch->problem->settings.precision);
    if (seconds < SHORT_LAUNCH_SECONDS && engine->shape.launch_iterations == QB_OPEN &&
        lanes * qb_groups_for(engine, chunk) + shots_taken < chunk->shots)
        engine->budget = qb_min(2 * engine->budget, LARGEST_BUDGET);
}

static qb_status finish_chunk(const pipeline *self, const qb_chunk *chunk) {
    const uint32_t *header = self->engine->outputs[chunk->queue].host.memory;
    QB_TRY(qb_await_queue(self->engine, self->batch, chunk->queue, chunk->first));
    if (header[QB_HEADER_SHOTS_DONE] == chunk->shots)
        return QB_OK;
    /* The iterations within which a working kernel must end some shot. */
    const size_t patience =
        self->engine->shape.tiled ? qb_most_iterations(&self->batch->problem->settings) : 1;
    for (size_t waited = 0, done; (done = header[QB_HEADER_SHOTS_DONE]) != chunk->shots;) {
        if (waited >= patience || done > chunk->shots)
            return qb_fail_for_no_progress(self->engine);
        const double start = qb_seconds();
        QB_TRY(qb_launch_chunk(self->engine, self->batch, chunk, QB_LAUNCH_RESUMED));
        QB_TRY(download(self, chunk, false));
        QB_TRY(qb_await_queue(self->engine, self->batch, chunk->queue, chunk->first + done));
        waited = header[QB_HEADER_SHOTS_DONE] > done ? 0 : waited + self->engine->budget;
        adapt_budget(self, chunk, header[QB_HEADER_SHOTS_TAKEN], qb_seconds() - start);
    }
    QB_TRY(download(self, chunk, true));
    return self->engine->driver->wait(self->engine->gpu, chunk->queue);
}

static qb_status submit_up_to(const pipeline *self, size_t end, size_t *submitted) {
    for (; *submitted < end && *submitted * self->chunk_shots < self->batch->num_shots;
         ++*submitted)
        QB_TRY(submit(self, chunk_at(self, *submitted)));
    return QB_OK;
}

/* The device goes on with later chunks while the host delivers one. */
static qb_status run(pipeline *self) {
    const qb_gpu_engine *engine = self->engine;
    QB_TRY(size_chunks(self));
    const size_t chunks = qb_divide_up(self->batch->num_shots, self->chunk_shots);
    for (size_t submitted = 0, index = 0; index < chunks; index++) {
        const qb_chunk chunk = chunk_at(self, index);
        QB_TRY(submit_up_to(self, index + self->launches, &submitted));
        QB_TRY(finish_chunk(self, &chunk));
        QB_TRY(submit_up_to(self, index + qb_min(self->launches + 1, self->queues), &submitted));
        if (self->batch->experiment)
            qb_add_counts(engine, self->batch->experiment, &chunk);
        else if (self->batch->on_device)
            QB_TRY(qb_deliver_on_device(engine, self->batch, &chunk));
        else
            QB_TRY(qb_deliver_on_host(engine, self->batch, &chunk));
    }
    for (size_t queue = 0; self->batch->on_device && queue < self->queues; queue++)
        QB_TRY(engine->driver->wait(engine->gpu, queue));
    return QB_OK;
}

qb_status qb_pipeline_decode(qb_engine *engine, qb_batch *batch) {
    pipeline self = {(qb_gpu_engine *)engine, batch, qb_lay_out_record(batch)};
    if (batch->on_device)
        QB_TRY(qb_prepare_device_delivery(self.engine, batch));
    if (batch->experiment)
        QB_TRY(qb_prepare_sampling(self.engine, batch->experiment));
    const qb_status status = qb_can_decode_directly(self.engine, batch, self.record)
                                 ? qb_decode_directly(self.engine, batch, self.record)
                                 : run(&self);
    return qb_gpu_drain_on_failure(self.engine, status);
}
