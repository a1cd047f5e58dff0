#include "gpu/pipeline.h"

#include "base/clock.h"
#include "gpu/kernels/interface.h"
#include "gpu/scalars.h"

#include <string.h>

enum { CHUNK_SHOTS = 1 << 16, CHUNK_BYTES = 16 << 20, NAP_NANOSECONDS = 50000 };
static const double SPIN_SECONDS = 0.01;

/* In 32-bit words. A part that is not wanted is at 0. */
typedef struct record_layout {
    size_t words, variables_at, posteriors_at;
} record_layout;

typedef struct pipeline {
    qb_gpu_engine *engine;
    qb_batch *batch;
    record_layout record;
    size_t chunk_shots;
} pipeline;

static record_layout lay_out_record(const qb_batch *batch) {
    const qb_model *model = batch->problem->model;
    record_layout record = {QB_RECORD_OBSERVABLES + qb_divide_up(model->num_observables, 32), 0, 0};
    if (batch->results.errors) {
        record.variables_at = record.words;
        record.words += qb_divide_up(model->num_variables, 32);
    }
    if (batch->results.posteriors) {
        const size_t bytes =
            model->num_variables * qb_scalar_bytes(batch->problem->settings.precision);
        record.posteriors_at = qb_round_up(record.words, 2); /* Doubles are aligned. */
        record.words = record.posteriors_at + 2 * qb_divide_up(bytes, 8);
    }
    return record;
}

static void release_staging(const qb_gpu_engine *engine, qb_gpu_staging *staging) {
    engine->driver->release_host(engine->gpu, staging->host);
    engine->driver->release(engine->gpu, staging->device);
    *staging = (qb_gpu_staging){0};
}

void qb_pipeline_release(qb_gpu_engine *self) {
    release_staging(self, &self->stop_flag);
    for (size_t queue = 0; queue < QB_CHUNK_QUEUES; queue++) {
        release_staging(self, &self->inputs[queue]);
        release_staging(self, &self->outputs[queue]);
    }
}

static qb_status reserve(const qb_gpu_engine *engine, qb_gpu_staging *staging, size_t bytes) {
    if (staging->bytes && staging->bytes >= bytes)
        return QB_OK;
    release_staging(engine, staging);
    size_t capacity = 4096;
    while (capacity < bytes)
        capacity *= 2;
    QB_TRY(engine->driver->allocate_host(engine->gpu, capacity, &staging->host));
    QB_TRY(engine->driver->allocate(engine->gpu, capacity, &staging->device));
    staging->bytes = capacity;
    return QB_OK;
}

/* While the flag is set, kernels finish the shots that they hold and take no more. */
static qb_status set_stop_flag(const qb_gpu_engine *engine, bool stop) {
    const qb_gpu_staging *flag = &engine->stop_flag;
    *(uint32_t *)flag->host = stop;
    QB_TRY(engine->driver->upload(engine->gpu, QB_CONTROL_QUEUE, flag->device, flag->host,
                                  sizeof(uint32_t)));
    return engine->driver->wait(engine->gpu, QB_CONTROL_QUEUE);
}

qb_status qb_pipeline_prepare(qb_gpu_engine *self) {
    QB_TRY(reserve(self, &self->stop_flag, sizeof(uint32_t)));
    return set_stop_flag(self, false);
}

static size_t shots_in(const pipeline *self, size_t chunk) {
    return qb_min(self->chunk_shots, self->batch->num_shots - chunk * self->chunk_shots);
}

static qb_status launch(const pipeline *self, size_t queue, size_t shots) {
    const qb_gpu_engine *engine = self->engine;
    const qb_settings *settings = &self->batch->problem->settings;
    qb_gpu_buffer buffers[QB_TABLE_COUNT + 3];
    memcpy(buffers, engine->tables, sizeof engine->tables);
    buffers[QB_TABLE_COUNT] = engine->inputs[queue].device;
    buffers[QB_TABLE_COUNT + 1] = engine->outputs[queue].device;
    buffers[QB_TABLE_COUNT + 2] = engine->stop_flag.device;
    const uint32_t numbers[] = {(uint32_t)shots,
                                (uint32_t)self->record.words,
                                (uint32_t)self->record.variables_at,
                                (uint32_t)self->record.posteriors_at,
                                settings->first_leg_iterations,
                                settings->later_leg_iterations,
                                settings->later_legs,
                                settings->first_leg_quota,
                                settings->later_leg_quota};
    const qb_gpu_launch call = {qb_min(shots, engine->resident_groups), buffers, numbers,
                                QB_COUNT_OF(buffers), QB_COUNT_OF(numbers)};
    return engine->driver->launch(engine->gpu, queue, &call);
}

static qb_status submit(const pipeline *self, size_t chunk) {
    qb_gpu_engine *engine = self->engine;
    const size_t queue = chunk % QB_CHUNK_QUEUES, shots = shots_in(self, chunk);
    const size_t input_bytes = shots * self->batch->shot_bytes;
    const size_t output_words = QB_HEADER_WORDS + shots * self->record.words;
    qb_gpu_staging *input = &engine->inputs[queue], *output = &engine->outputs[queue];
    QB_TRY(reserve(engine, input, input_bytes));
    QB_TRY(reserve(engine, output, 4 * output_words));
    memcpy(input->host, self->batch->shots + chunk * self->chunk_shots * self->batch->shot_bytes,
           input_bytes);
    QB_TRY(engine->driver->upload(engine->gpu, queue, input->device, input->host, input_bytes));
    QB_TRY(engine->driver->zero(engine->gpu, queue, output->device, output_words));
    QB_TRY(launch(self, queue, shots));
    return engine->driver->download(engine->gpu, queue, output->host, output->device,
                                    4 * output_words);
}

static void widen_posteriors(const qb_problem *problem, const void *scalars, double *posteriors) {
    const size_t bytes = qb_scalar_bytes(problem->settings.precision);
    for (size_t v = 0; v < problem->model->num_variables; v++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)scalars + v * bytes, bytes);
        posteriors[v] = qb_scalar_decode(problem->settings.precision, bits);
    }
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

static qb_status collect(const pipeline *self, size_t chunk) {
    const qb_gpu_engine *engine = self->engine;
    const size_t queue = chunk % QB_CHUNK_QUEUES, first = chunk * self->chunk_shots;
    const size_t end = first + shots_in(self, chunk);
    QB_TRY(await(self, queue, first));
    uint32_t *record = (uint32_t *)engine->outputs[queue].host + QB_HEADER_WORDS;
    for (size_t shot = first; shot < end; shot++, record += self->record.words) {
        const qb_outcome outcome = {.solutions = record[QB_RECORD_LEGS_AND_CONVERGED] & 1,
                                    .iterations = record[QB_RECORD_ITERATIONS],
                                    .legs = record[QB_RECORD_LEGS_AND_CONVERGED] >> 1,
                                    .weight = (uint64_t)record[QB_RECORD_WEIGHT_HIGH] << 32 |
                                              record[QB_RECORD_WEIGHT_LOW],
                                    .observables = (uint8_t *)(record + QB_RECORD_OBSERVABLES),
                                    .variables = (uint8_t *)(record + self->record.variables_at),
                                    .posteriors = engine->posteriors};
        if (self->record.posteriors_at)
            widen_posteriors(self->batch->problem, record + self->record.posteriors_at,
                             engine->posteriors);
        qb_batch_deliver(self->batch, shot, &outcome);
    }
    return QB_OK;
}

static qb_status run(const pipeline *self) {
    const size_t chunks = qb_divide_up(self->batch->num_shots, self->chunk_shots);
    for (size_t submitted = 0, collected = 0; collected < chunks; collected++) {
        for (; submitted < qb_min(chunks, collected + QB_CHUNK_QUEUES); submitted++)
            QB_TRY(submit(self, submitted));
        QB_TRY(collect(self, collected));
    }
    return QB_OK;
}

qb_status qb_pipeline_decode(qb_engine *engine, qb_batch *batch) {
    pipeline self = {(qb_gpu_engine *)engine, batch, lay_out_record(batch), 0};
    const size_t shot_bytes = qb_max(batch->shot_bytes, 4 * self.record.words);
    self.chunk_shots =
        qb_max(1, qb_min(CHUNK_SHOTS, (CHUNK_BYTES - 4 * QB_HEADER_WORDS) / shot_bytes));
    /* A batch that failed leaves the flag set. */
    if (self.engine->stopped)
        QB_TRY(set_stop_flag(self.engine, false));
    const qb_status status = run(&self);
    self.engine->stopped = status != QB_OK;
    if (status == QB_OK)
        return QB_OK;
    /* Nothing may still be in flight when the buffers are next used. The first failure stands. */
    char cause[QB_MESSAGE_BYTES];
    memcpy(cause, qb_last_error(), sizeof cause);
    set_stop_flag(self.engine, true);
    for (size_t queue = 0; queue < QB_CHUNK_QUEUES; queue++)
        self.engine->driver->wait(self.engine->gpu, queue);
    return QB_FAIL(status, "%s", cause);
}
