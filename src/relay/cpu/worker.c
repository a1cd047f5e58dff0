#include "relay/cpu/worker.h"

/* An iteration of all lanes takes a little longer than this many of a lone shot. With 32 lanes, 1
 * measured slower, and 6 no faster. */
static size_t few_shots(size_t lanes) {
    return lanes > 32 ? 6 : qb_min(3, lanes / 2);
}

static size_t count_of(uint64_t lanes) {
    return (size_t)__builtin_popcountll(lanes);
}

static void take_shots(qb_lanes *lanes, qb_job *job, size_t lanes_each) {
    const size_t idle = lanes_each - count_of(lanes->busy), total = job->batch->num_shots;
    if (!idle || atomic_load_explicit(&job->shots_taken, memory_order_relaxed) >= total)
        return;
    const size_t first = atomic_fetch_add_explicit(&job->shots_taken, idle, memory_order_relaxed);
    if (first < total)
        qb_lanes_start(lanes, job->batch, first, qb_min(idle, total - first));
}

static qb_status step(qb_lanes *lanes, qb_job *job, size_t thread, const qb_cpu_method *method,
                      void *state, uint64_t running) {
    const qb_batch *batch = job->batch;
    uint64_t improved;
    method->iterate(state, lanes, running,
                    qb_batch_needs_posteriors(batch, 0) ||
                        qb_has_memory(&batch->problem->settings));
    const uint64_t finished = qb_lanes_advance(lanes, batch, running, &improved);
    QB_FOR_EACH_LANE_IN(improved, lane) {
        const qb_outcome *outcome = &lanes->lane[lane].outcome;
        if (qb_batch_needs_posteriors(batch, outcome->solutions))
            method->read_posteriors(state, lane, outcome->posteriors);
    }
    QB_FOR_EACH_LANE_IN(finished, lane) {
        QB_TRY(qb_batch_deliver(batch, thread, lanes->lane[lane].shot, &lanes->lane[lane].outcome));
        /* A sweep's lanes can end together, and OSD can take long for each. */
        if (batch->osds)
            QB_TRY(qb_job_report(job, thread));
        if (qb_job_is_stopped(job))
            break;
    }
    if (finished)
        atomic_fetch_add_explicit(&job->shots_done, count_of(finished), memory_order_relaxed);
    return QB_OK;
}

/* With few shots left, one that is between legs goes on alone, while the others wait. Returns its
 * lane's bit, or 0. */
static uint64_t pick_loner(const qb_worker *self, const qb_cpu_kernel *kernel) {
    const qb_lanes *lanes = &self->lanes;
    const uint64_t between_legs = lanes->busy & lanes->new_legs;
    if (count_of(lanes->busy) > few_shots(kernel->lanes))
        return 0;
    return between_legs & -between_legs;
}

qb_status qb_worker_run(qb_job *job, size_t thread) {
    const qb_cpu_job *shared = (qb_cpu_job *)job;
    const qb_cpu_kernel *kernel = shared->kernel;
    qb_worker *self = &shared->workers[thread];
    qb_lanes *lanes = &self->lanes;
    if (!lanes->layout)
        QB_TRY(qb_lanes_init(lanes, shared->layout, &self->arena));
    QB_TRY(qb_lanes_prepare(lanes, job->batch, &self->arena));
    for (uint64_t loner = 0; !qb_job_is_stopped(job);) {
        QB_TRY(qb_job_report(job, thread));
        if (loner & lanes->busy) {
            QB_TRY(step(lanes, job, thread, &kernel->within_shot, self->within_shot, loner));
            continue;
        }
        take_shots(lanes, job, shared->lanes_each);
        if (!lanes->busy)
            break;
        loner = pick_loner(self, kernel);
        if (loner) {
            if (!self->within_shot)
                QB_TRY(kernel->within_shot.create(shared->layout, &self->arena, &self->within_shot));
            if (loner & ~lanes->new_shots)
                kernel->hand_over(self->across_shots, (size_t)__builtin_ctzll(loner), self->within_shot);
        } else {
            if (!self->across_shots)
                QB_TRY(kernel->across_shots.create(shared->layout, &self->arena, &self->across_shots));
            QB_TRY(step(lanes, job, thread, &kernel->across_shots, self->across_shots, lanes->busy));
        }
    }
    return QB_OK;
}
