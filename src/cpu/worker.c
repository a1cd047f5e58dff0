#include "cpu/worker.h"

/* An iteration of all lanes takes a little longer than this many of a lone shot. 1 measured slower,
 * and 6 no faster. */
enum { FEW_SHOTS = 3 };

static size_t count_of(uint64_t lanes) {
    return (size_t)__builtin_popcountll(lanes);
}

static void take_shots(qb_lanes *lanes, qb_job *job) {
    const size_t idle = job->lanes_each - count_of(lanes->busy), total = job->batch->num_shots;
    if (!idle || atomic_load_explicit(&job->shots_taken, memory_order_relaxed) >= total)
        return;
    const size_t first = atomic_fetch_add_explicit(&job->shots_taken, idle, memory_order_relaxed);
    if (first < total)
        qb_lanes_start(lanes, job->batch, first, qb_min(idle, total - first));
}

static void step(qb_lanes *lanes, qb_job *job, const qb_cpu_method *method, void *state,
                 uint64_t running) {
    const qb_batch *batch = job->batch;
    uint64_t improved;
    method->iterate(state, lanes, running,
                    batch->results.posteriors || qb_has_memory(&batch->problem->settings));
    const uint64_t finished = qb_lanes_advance(lanes, batch, running, &improved);
    QB_FOR_EACH_LANE_IN(batch->results.posteriors ? improved : 0, lane) {
        method->read_posteriors(state, lane, lanes->lane[lane].outcome.posteriors);
    }
    QB_FOR_EACH_LANE_IN(finished, lane) {
        qb_batch_deliver(batch, lanes->lane[lane].shot, &lanes->lane[lane].outcome);
    }
    if (finished)
        atomic_fetch_add_explicit(&job->shots_done, count_of(finished), memory_order_relaxed);
}

/* With few shots left, one that is between legs goes on alone, while the others wait. Returns its
 * lane's bit, or 0. */
static uint64_t pick_loner(const qb_worker *self, const qb_job *job) {
    const qb_lanes *lanes = &self->lanes;
    const uint64_t between_legs = lanes->busy & lanes->new_legs;
    if (count_of(lanes->busy) > qb_min(FEW_SHOTS, job->kernel->lanes / 2))
        return 0;
    return between_legs & -between_legs;
}

qb_status qb_worker_run(qb_worker *self, qb_job *job, bool reports) {
    const qb_cpu_kernel *kernel = job->kernel;
    qb_lanes *lanes = &self->lanes;
    if (!lanes->layout)
        QB_TRY(qb_lanes_init(lanes, job->layout, &self->arena));
    QB_TRY(qb_lanes_prepare(lanes, job->batch, &self->arena));
    for (uint64_t loner = 0; !atomic_load_explicit(&job->stop, memory_order_relaxed);) {
        if (reports)
            QB_TRY(qb_batch_report(job->batch,
                                   atomic_load_explicit(&job->shots_done, memory_order_relaxed)));
        if (loner & lanes->busy) {
            step(lanes, job, &kernel->alone, self->alone, loner);
            continue;
        }
        take_shots(lanes, job);
        if (!lanes->busy)
            break;
        loner = pick_loner(self, job);
        if (loner) {
            if (!self->alone)
                QB_TRY(kernel->alone.create(job->layout, &self->arena, &self->alone));
            if (loner & ~lanes->new_shots)
                kernel->hand_over(self->together, (size_t)__builtin_ctzll(loner), self->alone);
        } else {
            if (!self->together)
                QB_TRY(kernel->together.create(job->layout, &self->arena, &self->together));
            step(lanes, job, &kernel->together, self->together, lanes->busy);
        }
    }
    return QB_OK;
}
