#include "priors/per_error.h"

#include "stage/fields.h"

#include <math.h>

enum { ERRORS_AT_ONCE = 1 << 20 };

typedef struct writer {
    const qb_stage *stage;
    qb_given given;
    qb_batch batch; /* Its arrays can be read on the host. */
    const int32_t *step_bits;
    qb_array errors, posteriors; /* The batch's rows of each, with no bytes if not wanted. */
} writer;

/* Finds the error that stands for each variable, by the rule of qb_model's `likeliest_errors`. */
static void find_likeliest(const qb_model *model, const double *probabilities,
                           uint32_t *likeliest) {
    memcpy(likeliest, model->likeliest_errors, model->num_variables * sizeof *likeliest);
    for (uint32_t error = 0; error < model->num_errors; error++) {
        const uint32_t v = model->error_symptoms[error];
        if (v >= model->num_variables || likeliest[v] == error)
            continue;
        const double p = probabilities[error], best = probabilities[likeliest[v]];
        const double lead = fmin(p, 1 - p) - fmin(best, 1 - best);
        if (lead > 0 || (lead == 0 && error < likeliest[v]))
            likeliest[v] = error;
    }
}

static void write_errors(const writer *self, size_t shot, const double *probabilities,
                         const uint32_t *likeliest) {
    const qb_model *model = self->stage->model;
    const size_t bytes = qb_bytes_for(model->num_errors);
    const uint32_t *flips = qb_batch_record(&self->batch, shot) + self->batch.layout.variables_at;
    uint8_t *row = memset((uint8_t *)self->errors.host + shot * bytes, 0, bytes);
    for (size_t error = 0; error < model->num_errors; error++)
        if (probabilities[error] > 0.5)
            qb_flip_bit(row, error);
    for (size_t word = 0; 32 * word < model->num_variables; word++)
        for (uint32_t bits = flips[word]; bits; bits &= bits - 1)
            qb_flip_bit(row, likeliest[32 * word + (size_t)__builtin_ctz(bits)]);
}

static void write_posteriors(const writer *self, size_t shot, const double *probabilities,
                             const uint32_t *likeliest) {
    const qb_model *model = self->stage->model;
    const qb_precision precision = self->stage->precision;
    const uint32_t *steps = qb_batch_record(&self->batch, shot) + self->batch.layout.posteriors_at;
    const double steps_per_unit = precision == QB_FIXED ? ldexp(1, self->step_bits[shot]) : 1;
    double *row = (double *)self->posteriors.host + shot * model->num_errors;
    for (size_t error = 0; error < model->num_errors; error++) {
        const uint32_t v = model->error_symptoms[error];
        const double p = probabilities[error];
        if (v < model->num_variables && likeliest[v] == error)
            row[error] = qb_error_posterior(qb_record_posterior(steps, precision, v),
                                            steps_per_unit, p > 0.5);
        else
            row[error] =
                p == model->error_probabilities[error] ? model->error_llrs[error] : qb_error_llr(p);
    }
}

static qb_status write_shots(const writer *self, size_t first, size_t end, qb_arena *arena) {
    const qb_model *model = self->stage->model;
    double *probabilities;
    uint32_t *likeliest;
    QB_TAKE(arena, probabilities, model->num_errors);
    QB_TAKE(arena, likeliest, model->num_variables);
    for (size_t shot = first; shot < end; shot++) {
        qb_probabilities_of_shot(&self->given, model, qb_batch_events(&self->batch, model, shot),
                                 shot, probabilities);
        find_likeliest(model, probabilities, likeliest);
        if (self->errors.bytes)
            write_errors(self, shot, probabilities, likeliest);
        if (self->posteriors.bytes)
            write_posteriors(self, shot, probabilities, likeliest);
    }
    return QB_OK;
}

static qb_status write_range(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    qb_arena arena = {0};
    const qb_status status = write_shots(context, first, end, &arena);
    qb_arena_free(&arena);
    return status;
}

/* Finds a batch's rows in one of the user's arrays. Rows on a device get a stand-in on the host. */
static qb_status find_rows(const writer *self, void *array, size_t row_bytes, qb_array *rows) {
    if (!array)
        return QB_OK;
    char *first = (char *)array + self->given.first * row_bytes;
    *rows = (qb_array){first, (uintptr_t)first, self->batch.num_shots * row_bytes};
    if (self->batch.space == QB_ON_HOST)
        return QB_OK;
    return qb_queue_take(self->batch.queue, QB_ON_HOST, rows->bytes, rows);
}

qb_status qb_write_per_error_results(const qb_call *call, const qb_given *given,
                                     const qb_batch *batch, const int32_t *step_bits) {
    const qb_model *model = call->stage->model;
    qb_queue *queue = batch->queue;
    writer self = {call->stage, *given, *batch, step_bits};
    QB_TRY(qb_fetch_given(&self.given, model, batch));
    QB_TRY(qb_queue_fetch(queue, batch->space, &self.batch.events));
    QB_TRY(qb_queue_fetch(queue, batch->space, &self.batch.records));
    QB_TRY(find_rows(&self, call->results.errors, qb_bytes_for(model->num_errors), &self.errors));
    QB_TRY(find_rows(&self, call->results.posteriors, model->num_errors * sizeof(double),
                     &self.posteriors));
    QB_TRY(qb_parallel_for(qb_queue_threads(queue), batch->num_shots,
                           qb_divide_up(ERRORS_AT_ONCE, model->num_errors + 1), write_range,
                           &self));
    if (batch->space == QB_ON_HOST)
        return QB_OK;
    QB_TRY(qb_queue_upload(queue, self.errors));
    return qb_queue_upload(queue, self.posteriors);
}
