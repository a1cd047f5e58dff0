#include "relay/cpu/worker.h"

/* Returns the number of remaining shots at or below which decoding them one at a time is faster
 * than iterating all the lanes. An iteration of 32 lanes costs about four of a lone shot, and one
 * of 64 lanes six or more. With 32 lanes, a batch of the gross code measured 0.64 s with a limit of
 * 3, against 0.9 s with 1 and 0.65 s with 6. */
static size_t few_shots(size_t lanes) {
    return lanes > 32 ? 6 : qb_min(3, lanes / 2);
}

static size_t count_of(uint64_t lanes) {
    return (size_t)__builtin_popcountll(lanes);
}

static void take_shots(qb_lanes *lanes, qb_cpu_job *job) {
    const size_t idle = job->lanes_each - count_of(lanes->busy), total = job->batch->num_shots;
    if (!idle || atomic_load_explicit(&job->shots_taken, memory_order_relaxed) >= total)
        return;
    const size_t first = atomic_fetch_add_explicit(&job->shots_taken, idle, memory_order_relaxed);
    if (first < total)
        qb_lanes_start(lanes, job->problem->settings.stop, job->batch, first,
                       qb_min(idle, total - first));
}

/* Runs one iteration of the `running` lanes, and records what it changes in their answers. */
static void step(qb_lanes *lanes, const qb_cpu_job *job, const qb_cpu_method *method, void *state,
                 uint64_t running) {
    const qb_batch *batch = job->batch;
    const qb_relay_settings *settings = &job->problem->settings;
    uint64_t improved;
    method->iterate(state, lanes, running, batch->layout.posteriors_at || qb_has_memory(settings));
    const uint64_t finished = qb_lanes_advance(lanes, settings, batch, running, &improved);
    QB_FOR_EACH_LANE_IN(improved, lane) {
        const qb_history *history = &lanes->lane[lane].history;
        if (qb_batch_wants_posteriors(batch, history->solutions))
            method->read_posteriors(
                state, lane, qb_batch_record(batch, history->shot) + batch->layout.posteriors_at);
    }
    if (finished && batch->counts_progress)
        qb_progress_add_shots(count_of(finished));
}

/* When few shots are left, one that is between legs is finished by the within_shot method while the
 * others wait. Returns the bit of that shot's lane, or 0 if no shot should go on alone. */
static uint64_t pick_lone_shot(const qb_lanes *lanes, const qb_cpu_kernel *kernel) {
    const uint64_t between_legs = lanes->busy & lanes->new_legs;
    if (count_of(lanes->busy) > few_shots(kernel->lanes))
        return 0;
    return between_legs & -between_legs;
}

static qb_status finish_alone(qb_worker *self, const qb_cpu_job *job, uint64_t lane_bit) {
    const qb_cpu_kernel *kernel = job->kernel;
    qb_lanes *lanes = &self->lanes;
    if (!self->within_shot)
        QB_TRY(kernel->within_shot.create(job->layout, &self->arena, &self->within_shot));
    if (lane_bit & ~lanes->new_shots)
        kernel->hand_over(self->across_shots, (size_t)__builtin_ctzll(lane_bit), self->within_shot);
    while (lane_bit & lanes->busy) {
        QB_TRY(qb_poll());
        step(lanes, job, &kernel->within_shot, self->within_shot, lane_bit);
    }
    return QB_OK;
}

qb_status qb_worker_prepare(qb_worker *self, const qb_cpu_job *job) {
    const qb_cpu_kernel *kernel = job->kernel;
    if (!self->lanes.layout)
        QB_TRY(qb_lanes_init(&self->lanes, job->layout, &self->arena));
    if (!self->within_shot)
        QB_TRY(kernel->within_shot.create(job->layout, &self->arena, &self->within_shot));
    if (!self->across_shots && job->batch->num_shots > few_shots(kernel->lanes))
        QB_TRY(kernel->across_shots.create(job->layout, &self->arena, &self->across_shots));
    return QB_OK;
}

qb_status qb_worker_run(void *context, size_t thread) {
    qb_cpu_job *job = context;
    const qb_cpu_kernel *kernel = job->kernel;
    qb_worker *self = &job->workers[thread];
    qb_lanes *lanes = &self->lanes;
    if (!lanes->layout)
        QB_TRY(qb_lanes_init(lanes, job->layout, &self->arena));
    lanes->race_board = job->race_board.host;
    lanes->busy = 0; /* A cancelled batch may have left shots behind. */
    for (take_shots(lanes, job); lanes->busy; take_shots(lanes, job)) {
        const uint64_t lone_shot = pick_lone_shot(lanes, kernel);
        if (lone_shot) {
            QB_TRY(finish_alone(self, job, lone_shot));
            continue;
        }
        if (!self->across_shots)
            QB_TRY(kernel->across_shots.create(job->layout, &self->arena, &self->across_shots));
        QB_TRY(qb_poll());
        step(lanes, job, &kernel->across_shots, self->across_shots, lanes->busy);
    }
    return QB_OK;
}
