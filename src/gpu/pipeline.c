#include "gpu/pipeline.h"

#include "base/clock.h"
#include "gpu/library.h"
#include "gpu/sampling.h"
#include "gpu/scalars.h"

enum { HEADER_BYTES = 4 * QB_HEADER_WORDS, NAP_NANOSECONDS = 50000, LARGEST_BUDGET = 1 << 30 };
static const double SPIN_SECONDS = 0.01, SHORT_LAUNCH_SECONDS = 0.1;

typedef struct chunking {
    size_t queues, launches, shots, bytes;
} chunking;

/* The streaming kernel's launches share one scratch buffer, so they take turns. Nothing then hides
 * a chunk's slowest shots, so its chunks are long. */
static const chunking RESIDENT = {QB_GPU_QUEUES, QB_GPU_QUEUES, 1 << 16, 16 << 20};
static const chunking STREAMING = {2, 1, 1 << 20, 256 << 20};

typedef struct pipeline {
    qb_gpu_engine *engine;
    qb_batch *batch;
    qb_record_layout record;
    size_t queues, launches, chunk_shots;
} pipeline;

static void release_staging(const qb_gpu_engine *engine, qb_gpu_staging *staging) {
    engine->driver->release_pinned(engine->gpu, staging->host);
    engine->driver->release(engine->gpu, staging->device);
    *staging = (qb_gpu_staging){0};
}

void qb_pipeline_release(qb_gpu_engine *self) {
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++) {
        release_staging(self, &self->inputs[queue]);
        release_staging(self, &self->outputs[queue]);
    }
}

static size_t capacity_for(size_t bytes) {
    size_t capacity = 4096;
    while (capacity < bytes)
        capacity *= 2;
    return capacity;
}

static qb_status reserve(const qb_gpu_engine *engine, qb_gpu_staging *staging, size_t host_bytes,
                         size_t device_bytes) {
    if (staging->host_bytes >= qb_max(host_bytes, 1) && staging->device_bytes >= device_bytes)
        return QB_OK;
    host_bytes = capacity_for(qb_max(host_bytes, staging->host_bytes));
    device_bytes = capacity_for(qb_max(device_bytes, staging->device_bytes));
    release_staging(engine, staging);
    QB_TRY(qb_gpu_allocate(engine, device_bytes, "the shots and their results", &staging->device));
    QB_TRY(engine->driver->allocate_pinned(engine->gpu, host_bytes, &staging->host));
    staging->host_bytes = host_bytes;
    staging->device_bytes = device_bytes;
    return QB_OK;
}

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
            QB_TRY(reserve(engine, &engine->inputs[queue], 0,
                           qb_sampled_bytes(self->chunk_shots, batch->shot_bytes)));
        else if (!batch->on_device)
            QB_TRY(reserve(engine, &engine->inputs[queue], input, input));
        QB_TRY(reserve(engine, &engine->outputs[queue], batch->on_device ? HEADER_BYTES : output,
                       output));
    }
    return QB_OK;
}

/* With little memory, chunks get shorter. */
static qb_status size_chunks(pipeline *self) {
    const chunking *limits = self->engine->shape.streaming ? &STREAMING : &RESIDENT;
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
        qb_pipeline_release(self->engine);
    }
}

static qb_chunk chunk_at(const pipeline *self, size_t index) {
    const size_t first = index * self->chunk_shots;
    return (qb_chunk){index % self->queues, first,
                      qb_min(self->chunk_shots, self->batch->num_shots - first), self->record};
}

static size_t groups_for(const pipeline *self, const qb_chunk *chunk) {
    return qb_min(chunk->shots, self->engine->groups);
}

static qb_status launch(const pipeline *self, const qb_chunk *chunk, bool resumed) {
    const qb_gpu_engine *engine = self->engine;
    const qb_batch *batch = self->batch;
    const qb_settings *settings = &batch->problem->settings;
    const qb_decode_numbers numbers = {.num_shots = (unsigned)chunk->shots,
                                       .record = self->record,
                                       .first_leg_iterations = settings->first_leg_iterations,
                                       .later_leg_iterations = settings->later_leg_iterations,
                                       .later_legs = settings->later_legs,
                                       .first_leg_quota = settings->first_leg_quota,
                                       .later_leg_quota = settings->later_leg_quota,
                                       .agreeing_quota = settings->agreeing_quota,
                                       .iterations_per_solution = settings->iterations_per_solution,
                                       .budget = (unsigned)engine->budget,
                                       .resumed = resumed,
                                       .counting = batch->experiment != NULL};
    const qb_gpu_buffer shots = batch->on_device
                                    ? (uintptr_t)batch->shots + chunk->first * batch->shot_bytes
                                    : engine->inputs[chunk->queue].device;
    const qb_gpu_launch call = {
        engine->kernel,
        groups_for(self, chunk),
        {engine->tables, shots, engine->outputs[chunk->queue].device, engine->scratch},
        &numbers,
        sizeof numbers};
    return engine->driver->launch(engine->gpu, chunk->queue, &call);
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
    QB_TRY(launch(self, &chunk, false));
    return download(self, &chunk, true);
}

/* Spins at first, for a small batch's sake. */
static qb_status await(const pipeline *self, size_t queue, size_t shots_done) {
    const double start = qb_seconds();
    for (bool done = !self->batch->progress; !done;) {
        QB_TRY(qb_batch_report(self->batch, shots_done));
        if (qb_seconds() - start > SPIN_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        QB_TRY(self->engine->driver->is_done(self->engine->gpu, queue, &done));
    }
    return self->engine->driver->wait(self->engine->gpu, queue);
}

/* A launch that had no shots left to take may have been short only because the device was idle. */
static void adapt_budget(const pipeline *self, const qb_chunk *chunk, size_t shots_taken,
                         double seconds) {
    qb_gpu_engine *engine = self->engine;
    const size_t lanes = qb_word_lanes(self->batch->problem->settings.precision);
    if (seconds < SHORT_LAUNCH_SECONDS && engine->shape.launch_iterations == QB_OPEN &&
        lanes * groups_for(self, chunk) + shots_taken < chunk->shots)
        engine->budget = qb_min(2 * engine->budget, LARGEST_BUDGET);
}

static qb_status finish_chunk(const pipeline *self, const qb_chunk *chunk) {
    const uint32_t *header = self->engine->outputs[chunk->queue].host.memory;
    QB_TRY(await(self, chunk->queue, chunk->first));
    if (header[QB_HEADER_SHOTS_DONE] == chunk->shots)
        return QB_OK;
    /* The iterations within which a working kernel must end some shot. */
    const size_t patience =
        self->engine->shape.streaming ? qb_most_iterations(&self->batch->problem->settings) : 1;
    for (size_t waited = 0, done; (done = header[QB_HEADER_SHOTS_DONE]) != chunk->shots;) {
        QB_REQUIRE(waited < patience && done < chunk->shots, QB_ERROR_DEVICE,
                   "the kernel makes no progress on %s. Update its driver or use another backend, "
                   "and please report this",
                   self->engine->info.name);
        const double start = qb_seconds();
        QB_TRY(launch(self, chunk, true));
        QB_TRY(download(self, chunk, false));
        QB_TRY(await(self, chunk->queue, chunk->first + done));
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
static qb_status run(const pipeline *self) {
    const qb_gpu_engine *engine = self->engine;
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
    QB_TRY(qb_require_same_process(self.engine->process));
    if (batch->on_device)
        QB_TRY(qb_prepare_device_delivery(self.engine, batch));
    if (batch->experiment)
        QB_TRY(qb_prepare_sampling(self.engine, batch->experiment));
    QB_TRY(size_chunks(&self));
    return qb_gpu_drain_on_failure(self.engine, run(&self));
}
