#include "stage/host_results.h"

#include "base/parallel.h"
#include "relay/gpu/scalars.h"

qb_record_layout qb_lay_out_record(const qb_batch *batch) {
    const qb_model *model = batch->problem->model;
    if (batch->experiment)
        return (qb_record_layout){0};
    size_t words = QB_RECORD_OBSERVABLES + qb_divide_up(model->num_observables, 32);
    size_t variables_at = 0, posteriors_at = 0;
    if (batch->results.errors) {
        variables_at = words;
        words += qb_divide_up(model->num_variables, 32);
    }
    if (qb_batch_needs_posteriors(batch, 0)) {
        const size_t bytes =
            model->num_variables * qb_scalar_bytes(batch->problem->settings.precision);
        posteriors_at = qb_round_up(words, 2); /* Doubles are aligned. */
        words = posteriors_at + 2 * qb_divide_up(bytes, 8);
    }
    return (qb_record_layout){(unsigned)words, (unsigned)variables_at, (unsigned)posteriors_at};
}

static inline void widen(qb_precision precision, const void *scalars, size_t count,
                         double *posteriors) {
    const size_t bytes = qb_scalar_bytes(precision);
    for (size_t v = 0; v < count; v++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)scalars + v * bytes, bytes);
        posteriors[v] = qb_scalar_decode(precision, bits);
    }
}

/* The usual precision is faster with a loop of its own. */
static void widen_posteriors(const qb_problem *problem, const void *scalars, double *posteriors) {
    if (problem->settings.precision == QB_FIXED)
        widen(QB_FIXED, scalars, problem->model->num_variables, posteriors);
    else
        widen(problem->settings.precision, scalars, problem->model->num_variables, posteriors);
}

typedef struct delivery {
    qb_job job;
    const qb_gpu_engine *engine;
    const qb_chunk *chunk;
} delivery;

static inline qb_status deliver_record(const delivery *self, size_t thread, size_t index) {
    const qb_batch *batch = self->job.batch;
    const qb_record_layout layout = self->chunk->record;
    uint32_t *record = qb_record_at(self->engine, self->chunk, index);
    const qb_outcome outcome = {
        .solutions = record[QB_RECORD_SOLUTIONS],
        .iterations = record[QB_RECORD_ITERATIONS],
        .legs = record[QB_RECORD_LEGS],
        .gap = record[QB_RECORD_GAP],
        .weight = (uint64_t)record[QB_RECORD_WEIGHT_HIGH] << 32 | record[QB_RECORD_WEIGHT_LOW],
        .observables = (uint8_t *)(record + QB_RECORD_OBSERVABLES),
        .variables = (uint8_t *)(record + layout.variables_at),
        .posteriors = self->engine->posteriors + thread * batch->problem->model->num_variables};
    if (qb_batch_needs_posteriors(batch, outcome.solutions))
        widen_posteriors(batch->problem, record + layout.posteriors_at, outcome.posteriors);
    return qb_batch_deliver(batch, thread, self->chunk->first + index, &outcome);
}

static qb_status deliver_with_osd(qb_job *job, size_t thread) {
    const delivery *self = (delivery *)job;
    for (size_t index; !qb_job_is_stopped(job) &&
                       (index = atomic_fetch_add(&job->shots_taken, 1)) < self->chunk->shots;) {
        QB_TRY(deliver_record(self, thread, index));
        atomic_fetch_add(&job->shots_done, 1);
        QB_TRY(qb_job_report(job, thread));
    }
    return QB_OK;
}

qb_status qb_deliver_on_host(const qb_gpu_engine *engine, qb_batch *batch, const qb_chunk *chunk) {
    delivery self = {{deliver_with_osd, batch, .shots_done = chunk->first}, engine, chunk};
    if (batch->osds)
        return qb_team_run(&self.job, qb_min(batch->problem->settings.threads, chunk->shots));
    for (size_t index = 0; index < chunk->shots; index++)
        QB_TRY(deliver_record(&self, 0, index));
    return QB_OK;
}
