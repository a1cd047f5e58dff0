#include "relay/cpu/worker.h"

#include "stage/stage.h"

/* Returns the number of remaining shots at or below which decoding them one at a time is faster
 * than iterating all the lanes. An iteration of 32 lanes costs four to six of a lone shot, and one
 * of 64 lanes six to eleven. */
static size_t few_shots(size_t lanes) {
    return lanes > 32 ? QB_MOST_PARKED : qb_min(4, lanes / 2);
}

/* A small batch is spread evenly over the threads. If that gives each only a few shots, it takes
 * them one at a time. */
static size_t lanes_to_fill(const qb_cpu_job *job) {
    const size_t share = qb_divide_up(job->batch->num_shots, job->threads);
    return share <= few_shots(job->kernel->lanes) ? 1 : qb_min(share, job->kernel->lanes);
}

static size_t count_of(uint64_t lanes) {
    return (size_t)__builtin_popcountll(lanes);
}

static void take_shots(qb_lanes *lanes, qb_cpu_job *job) {
    const size_t idle = lanes_to_fill(job) - count_of(lanes->busy), total = job->batch->num_shots;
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

static qb_status need_within_shot(qb_worker *self, const qb_cpu_job *job) {
    return self->within_shot
               ? QB_OK
               : job->kernel->within_shot.create(job->layout, &self->arena, &self->within_shot);
}

static qb_status need_across_shots(qb_worker *self, const qb_cpu_job *job) {
    if (self->across_shots)
        return QB_OK;
    const size_t bytes =
        job->problem->model->num_variables * qb_scalar_bytes(job->problem->settings.precision);
    for (size_t k = 0; k < few_shots(job->kernel->lanes); k++)
        QB_TAKE(&self->arena, self->parked[k].posteriors, bytes);
    return job->kernel->across_shots.create(job->layout, &self->arena, &self->across_shots);
}

static qb_status need_lanes(qb_worker *self, const qb_cpu_job *job) {
    return self->lanes.layout ? QB_OK : qb_lanes_init(&self->lanes, job->layout, &self->arena);
}

static qb_status finish_alone(qb_worker *self, const qb_cpu_job *job, uint64_t lane_bit) {
    QB_TRY(need_within_shot(self, job));
    while (lane_bit & self->lanes.busy) {
        QB_TRY(qb_poll());
        step(&self->lanes, job, &job->kernel->within_shot, self->within_shot, lane_bit);
    }
    return QB_OK;
}

static void park(qb_worker *self, const qb_cpu_job *job, size_t lane) {
    qb_parked_shot *shot = &self->parked[self->num_parked];
    shot->lane = self->lanes.lane[lane];
    job->kernel->across_shots.read_posteriors(self->across_shots, lane, shot->posteriors);
    self->lanes.busy &= ~(UINT64_C(1) << lane);
    self->num_parked++;
}

/* Once few shots are left, each leaves its lane when it is next between legs. A thread that fills
 * many lanes has so few only when the batch has no more to give, so it parks at most few_shots. */
static qb_status decode_new_shots(qb_worker *self, qb_cpu_job *job) {
    qb_lanes *lanes = &self->lanes;
    for (take_shots(lanes, job); lanes->busy; take_shots(lanes, job)) {
        const bool are_few = count_of(lanes->busy) <= few_shots(job->kernel->lanes);
        const uint64_t leaving = are_few ? lanes->busy & lanes->new_legs : 0;
        const uint64_t first = leaving & -leaving;
        if (first & lanes->new_shots) {
            QB_TRY(finish_alone(self, job, first));
        } else if (first) {
            park(self, job, (size_t)__builtin_ctzll(first));
        } else {
            QB_TRY(need_across_shots(self, job));
            QB_TRY(qb_poll());
            step(lanes, job, &job->kernel->across_shots, self->across_shots, lanes->busy);
        }
    }
    return QB_OK;
}

static const qb_parked_shot *take_parked(const qb_cpu_job *job) {
    for (qb_worker *owner = job->workers; owner < job->workers + job->threads; owner++)
        for (size_t next = owner->num_resumed; next < owner->num_parked;)
            if (atomic_compare_exchange_weak(&owner->num_resumed, &next, next + 1))
                return &owner->parked[next];
    return NULL;
}

static qb_status finish_parked_shots(qb_worker *self, const qb_cpu_job *job) {
    for (;;) {
        const bool more_may_come = job->may_park;
        const qb_parked_shot *shot = take_parked(job);
        if (shot) {
            QB_TRY(need_within_shot(self, job));
            job->kernel->resume(self->within_shot, shot->posteriors);
            qb_lanes_resume(&self->lanes, job->problem->settings.stop, job->batch, shot->lane);
            QB_TRY(finish_alone(self, job, 1));
        } else if (more_may_come) {
            QB_TRY(qb_poll());
            qb_nap();
        } else {
            return QB_OK;
        }
    }
}

qb_status qb_worker_prepare(qb_worker *self, const qb_cpu_job *job) {
    self->num_parked = self->num_resumed = 0;
    if (!job->batch->queue->rehearses)
        return QB_OK;
    QB_TRY(need_lanes(self, job));
    QB_TRY(need_within_shot(self, job));
    return job->batch->num_shots > few_shots(job->kernel->lanes) ? need_across_shots(self, job)
                                                                 : QB_OK;
}

qb_status qb_worker_run(void *context, size_t thread) {
    qb_cpu_job *job = context;
    qb_worker *self = &job->workers[thread];
    QB_TRY(need_lanes(self, job));
    self->lanes.race_board = job->race_board.host;
    self->lanes.busy = 0; /* A cancelled batch may have left shots behind. */
    /* A shot's first leg is also its last if there are no others, and nothing is then parked. */
    const bool may_park = lanes_to_fill(job) > 1 && job->problem->settings.stop.later_legs;
    job->may_park += may_park;
    const qb_status status = decode_new_shots(self, job);
    job->may_park -= may_park;
    QB_TRY(status);
    return finish_parked_shots(self, job);
}
