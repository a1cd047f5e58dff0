#include "compose/count.h"

#include "base/parallel.h"
#include "compose/escalate.h"

/* A slice ends with its slowest shots running on their own, so it is long. */
enum { SLICE_SHOTS = 1 << 20, SLICE_BYTES = 64 << 20, SHOTS_AT_ONCE = 4096 };

typedef struct slice {
    qb_job job;
    const qb_experiment *experiment;
    uint8_t *shots, *actual;
} slice;

static qb_status sample_slice(qb_job *job, size_t thread) {
    const slice *self = (slice *)job;
    const qb_experiment *experiment = self->experiment;
    const qb_batch *batch = job->batch;
    const size_t row_bytes = qb_bytes_for(batch->problem->model->num_observables);
    for (size_t first;
         !qb_job_is_stopped(job) &&
         (first = atomic_fetch_add(&job->shots_taken, SHOTS_AT_ONCE)) < batch->num_shots;) {
        qb_sampler_fill(experiment->sampler, experiment->seed,
                        experiment->first_shot + batch->shots_before + first,
                        qb_min(SHOTS_AT_ONCE, batch->num_shots - first),
                        self->shots + first * batch->shot_bytes, self->actual + first * row_bytes);
        QB_TRY(qb_job_report(job, thread));
    }
    return QB_OK;
}

static void count_slice(const qb_experiment *experiment, const qb_batch *batch,
                        const uint8_t *actual) {
    const size_t bytes = qb_bytes_for(batch->problem->model->num_observables);
    for (size_t k = 0; k < batch->num_shots; k++) {
        const bool failed =
            memcmp(batch->results.observables + k * bytes, actual + k * bytes, bytes) != 0;
        if (failed)
            qb_note_failure(experiment, batch->shots_before + k);
        experiment->counts->unconverged += !batch->results.converged[k];
        experiment->counts->unconverged_failures += failed && !batch->results.converged[k];
    }
}

static qb_status run_on_host(qb_engine *engine, const qb_batch *whole, struct qb_osd *osds,
                             qb_arena *arena) {
    const size_t row_bytes = qb_bytes_for(whole->problem->model->num_observables);
    const size_t fitting = qb_divide_up(SLICE_BYTES, whole->shot_bytes + 2 * row_bytes + 1);
    const size_t most = qb_min(whole->num_shots, qb_min(SLICE_SHOTS, fitting));
    qb_batch batch = *whole;
    uint8_t *shots, *actual;
    QB_TAKE(arena, shots, most * batch.shot_bytes);
    QB_TAKE(arena, actual, most * row_bytes);
    QB_TAKE(arena, batch.results.observables, most * row_bytes);
    QB_TAKE(arena, batch.results.converged, most);
    batch.shots = shots;
    batch.experiment = NULL;
    for (; batch.shots_before < whole->num_shots; batch.shots_before += batch.num_shots) {
        batch.num_shots = qb_min(most, whole->num_shots - batch.shots_before);
        slice sampling = {{sample_slice, &batch}, whole->experiment, shots, actual};
        QB_TRY(qb_team_run(&sampling.job, qb_min(batch.problem->settings.threads,
                                                 qb_divide_up(batch.num_shots, SHOTS_AT_ONCE))));
        QB_TRY(qb_decode_with_osd(engine, &batch, osds));
        count_slice(whole->experiment, &batch, actual);
    }
    return QB_OK;
}

qb_status qb_run_experiment(qb_engine *engine, qb_batch *batch, struct qb_osd *osds) {
    /* A GPU compares classes, which are exact only for so many observables. */
    if (engine->runs_experiments && !osds &&
        batch->problem->model->num_observables <= QB_CLASS_BITS)
        return engine->decode(engine, batch);
    qb_arena arena = {0};
    const qb_status status = run_on_host(engine, batch, osds, &arena);
    qb_arena_free(&arena);
    return status;
}
