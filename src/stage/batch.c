#include "stage/batch.h"

#include "base/clock.h"
#include "osd/osd.h"

#include <math.h>
#include <string.h>

static const double SECONDS_BETWEEN_REPORTS = 0.05;

static void deliver_errors(const qb_model *model, const uint8_t *variables, uint8_t *errors) {
    memcpy(errors, model->error_offset, qb_bytes_for(model->num_errors));
    for (size_t byte = 0; byte < qb_bytes_for(model->num_variables); byte++)
        for (unsigned bits = variables[byte]; bits; bits &= bits - 1)
            qb_flip_bit(errors, model->likeliest_errors[8 * byte + (size_t)__builtin_ctz(bits)]);
}

/* The error that stands for a variable takes its posterior. The others keep their priors. */
static void deliver_posteriors(const qb_problem *problem, const double *steps, double *posteriors) {
    const qb_model *model = problem->model;
    memcpy(posteriors, model->error_llrs, model->num_errors * sizeof *posteriors);
    for (size_t v = 0; v < model->num_variables; v++) {
        const uint32_t error = model->likeliest_errors[v];
        const double llr = steps[v] / problem->steps_per_unit;
        /* Adding 0 turns -0 into 0; the sign of a zero is no part of the answer. */
        posteriors[error] = (qb_bit(model->error_offset, error) ? -llr : llr) + 0.0;
    }
}

static void write_results(const qb_batch *batch, size_t shot, const qb_outcome *outcome) {
    const qb_model *model = batch->problem->model;
    const qb_results *out = &batch->results;
    if (out->observables) {
        const size_t bytes = qb_bytes_for(model->num_observables);
        for (size_t k = 0; k < bytes; k++)
            out->observables[shot * bytes + k] =
                outcome->observables[k] ^ model->observable_offset[k];
    }
    if (out->errors)
        deliver_errors(model, outcome->variables,
                       out->errors + shot * qb_bytes_for(model->num_errors));
    if (out->posteriors)
        deliver_posteriors(batch->problem, outcome->posteriors,
                           out->posteriors + shot * model->num_errors);
    if (out->converged)
        out->converged[shot] = outcome->solutions || outcome->by_osd;
    if (out->iterations)
        out->iterations[shot] = outcome->iterations;
    if (out->legs)
        out->legs[shot] = outcome->legs;
    if (out->solutions)
        out->solutions[shot] = outcome->solutions;
    if (out->weight)
        out->weight[shot] = (double)outcome->weight / QB_WEIGHT_UNITS;
    if (out->gap)
        out->gap[shot] =
            outcome->gap == QB_NO_RIVAL ? INFINITY : (double)outcome->gap / QB_WEIGHT_UNITS;
}

qb_status qb_batch_deliver(const qb_batch *batch, size_t thread, size_t shot,
                           const qb_outcome *outcome) {
    qb_outcome solved;
    if (batch->osds && !outcome->solutions) {
        solved = *outcome;
        outcome = &solved;
        QB_TRY(qb_osd_solve(&batch->osds[thread], batch->problem,
                            batch->shots + shot * batch->shot_bytes, &solved));
    }
    write_results(batch, batch->places ? batch->places[shot] : shot, outcome);
    return QB_OK;
}

qb_status qb_batch_report(qb_batch *batch, size_t shots_done) {
    if (!batch->progress)
        return QB_OK;
    const double now = qb_seconds();
    if (now < batch->next_report)
        return QB_OK;
    /* The first call only starts the clock, so that a short batch makes no report. */
    const bool due = batch->next_report != 0;
    batch->next_report = now + SECONDS_BETWEEN_REPORTS;
    batch->shots_reported = qb_max(batch->shots_reported, batch->shots_before + shots_done);
    QB_REQUIRE(!due || !batch->progress(batch->progress_context, batch->shots_reported),
               QB_ERROR_CANCELLED, "cancelled after %zu shots", batch->shots_reported);
    return QB_OK;
}
