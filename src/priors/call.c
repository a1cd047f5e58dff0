#include "priors/call.h"

#include "priors/per_error.h"

typedef struct priors_call {
    const qb_weigher *weigher;
    const qb_call *whole;
    qb_call plain; /* The same call without the results per error, which depend on the priors. */
    qb_given given;
} priors_call;

static qb_status decode_chunk(void *context, size_t first, qb_batch *batch) {
    const priors_call *self = context;
    const qb_results *results = &self->whole->results;
    qb_given given = self->given;
    qb_array step_bits = {0};
    given.first = first;
    QB_TRY(qb_load_batch(self->whole, first, batch));
    if (results->posteriors)
        QB_TRY(qb_queue_take(batch->queue, QB_ON_HOST, batch->num_shots * sizeof(int32_t),
                             &step_bits));
    QB_TRY(qb_weigh_and_decode(self->weigher, &given, batch, step_bits.host));
    if (results->errors || results->posteriors)
        QB_TRY(qb_write_per_error_results(self->whole, &given, batch, step_bits.host));
    return qb_write_results(&self->plain, first, batch);
}

/* The most shots for which the priors, and the results that they bear on, fit where they must go.
 */
static size_t most_shots(const qb_weigher *weigher, const qb_call *call, const qb_priors *priors) {
    const qb_model *model = call->stage->model;
    const size_t row_bytes = qb_given_row_bytes(priors, model, call->num_shots);
    const bool per_error = call->results.errors || call->results.posteriors;
    size_t shots = weigher->most_bytes / (row_bytes + 1);
    if (priors->row_starts)
        shots = qb_min(shots, QB_MOST_PINNED_BYTES / row_bytes);
    if (per_error && call->space == QB_ON_DEVICE)
        shots = qb_min(shots, QB_MOST_PINNED_BYTES / (model->num_errors * sizeof(double) + 1));
    return shots;
}

qb_status qb_run_call_with_priors(qb_pipeline *pipeline, const qb_weigher *weigher,
                                  const qb_call *call, const qb_priors *priors) {
    if (call->space == QB_ON_DEVICE && !priors->row_starts && call->stage->model->num_errors)
        QB_TRY(
            qb_adopt_array(pipeline->device, "priors",
                           priors->values ? (const void *)priors->values : priors->float_values));
    priors_call self = {weigher, call, *call, {*priors, call->space}};
    self.plain.results.errors = NULL;
    self.plain.results.posteriors = NULL;
    qb_stage limited = weigher->stage;
    limited.chunking.shots = qb_min(limited.chunking.shots, most_shots(weigher, call, priors));
    return qb_pipeline_run(pipeline, &limited, qb_call_layout(call), call->num_shots, decode_chunk,
                           &self);
}
