#include "belief/lone.h"

#include "belief/bands.h"
#include "belief/logarithm.h"
#include "belief/one_leg.h"
#include "relay/cpu/machine.h"
#include "stage/prior_rows.h"

#include <stdio.h>

/* A thread takes shots, and polls, after about this many edges' updates. */
enum { EDGES_AT_ONCE = 1 << 15 };
enum { MOST_LANES = 8 };

typedef struct worker {
    _Alignas(64) qb_arena arena;
    qb_lone_shot shot;
    double *own_priors;
} worker;

typedef struct lone_engine {
    qb_relay_engine engine;
    char hardware[64];
    qb_belief_settings settings;
    const qb_lone_method *method;
    qb_array tables;
    double *priors;
    size_t threads;
    worker *workers;
} lone_engine;

typedef struct job {
    const lone_engine *owner;
    const qb_problem *problem;
    const qb_batch *batch;
} job;

static double prior_from(qb_belief_settings settings, double llr) {
    return settings.is_product_sum ? qb_odds_of_llr(llr) : llr;
}

static qb_status prepare(const job *work, worker *self) {
    const lone_engine *owner = work->owner;
    const qb_model *model = work->problem->model;
    qb_lone_shot *shot = &self->shot;
    if (shot->state)
        return QB_OK;
    QB_TAKE(&self->arena, self->own_priors, model->num_variables + MOST_LANES);
    QB_TAKE(&self->arena, shot->posteriors, model->num_variables + MOST_LANES);
    QB_TAKE(&self->arena, shot->is_flipped, model->num_variables);
    QB_TAKE(&self->arena, shot->is_unexplained, model->num_detectors);
    return owner->method->create(work->problem, owner->settings, owner->tables.host, &self->arena,
                                 &shot->state);
}

static void start(const job *work, worker *self, size_t index) {
    const qb_model *model = work->problem->model;
    const uint32_t *row = qb_batch_priors(work->batch, index);
    qb_lone_shot *shot = &self->shot;
    shot->problem = work->problem;
    shot->events = qb_batch_events(work->batch, model, index);
    for (size_t v = 0; row && v < model->num_variables; v++)
        self->own_priors[v] = prior_from(
            work->owner->settings, qb_own_prior(row, work->batch->prior_layout, QB_FLOAT64, v));
    shot->priors = row ? self->own_priors : work->owner->priors;
    memcpy(shot->posteriors, shot->priors, model->num_variables * sizeof(double));
    memset(shot->is_flipped, 0, model->num_variables * sizeof(bool));
    size_t fired = 0;
    for (size_t check = 0; check < model->num_detectors; check++)
        fired += shot->is_unexplained[check] =
            qb_bit(shot->events, check) ^ qb_bit(model->detector_offset, check);
    shot->num_unexplained = fired;
}

static void write_record(const job *work, const qb_lone_shot *shot, size_t index, u32 iterations) {
    const qb_batch *batch = work->batch;
    const qb_model *model = work->problem->model;
    const uint32_t *row = qb_batch_priors(batch, index);
    const bool *end = shot->is_flipped + model->num_variables;
    uint32_t *record = qb_batch_record(batch, index);
    bool solved = !shot->num_unexplained;
    u64 weight = 0;
    qb_record_clear_flips(record, batch->layout);
    for (const bool *next = shot->is_flipped; (next = memchr(next, true, end - next)); next++) {
        const uint32_t own = qb_weight_in(model, row, next - shot->is_flipped);
        weight += own;
        solved &= !(row && qb_is_ruled_out(own));
        qb_record_flip(record, batch->layout, model, next - shot->is_flipped);
    }
    qb_record_one_leg(record, solved, iterations, weight);
    if (!qb_batch_wants_posteriors(batch, solved))
        return;
    double *llrs = (double *)(record + batch->layout.posteriors_at);
    for (size_t v = 0; v < model->num_variables; v++)
        llrs[v] = work->owner->settings.is_product_sum ? qb_llr_of_odds(shot->posteriors[v])
                                                       : shot->posteriors[v];
}

static size_t iterations_at_once(const qb_problem *problem) {
    return qb_divide_up(EDGES_AT_ONCE, problem->model->num_edges + 64);
}

static qb_status decode_shots(void *context, size_t thread, size_t first, size_t end) {
    const job *work = context;
    const qb_relay_settings *settings = &work->problem->settings;
    const size_t poll_every = iterations_at_once(work->problem);
    worker *self = &work->owner->workers[thread];
    QB_TRY(prepare(work, self));
    for (size_t index = first; index < end; index++) {
        uint32_t iterations = 0;
        start(work, self, index);
        do {
            work->owner->method->iterate(&self->shot, iterations++);
            if (iterations % poll_every == 0)
                QB_TRY(qb_poll());
        } while (iterations < settings->stop.first_leg_iterations &&
                 (self->shot.num_unexplained || !settings->early_exit));
        write_record(work, &self->shot, index, iterations);
    }
    if (work->batch->counts_progress)
        qb_progress_add_shots(end - first);
    return QB_OK;
}

static qb_status decode(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    const lone_engine *self = (lone_engine *)engine;
    job work = {self, problem, batch};
    for (size_t k = 0; batch->queue->rehearses && k < qb_min(self->threads, batch->num_shots); k++)
        QB_TRY(prepare(&work, &self->workers[k]));
    return qb_parallel_for(self->threads, batch->num_shots, iterations_at_once(problem),
                           decode_shots, &work);
}

#define DECLARE_METHOD(isa, name, level) extern const qb_lone_method QB_FLOOD_METHOD_NAME(isa);
QB_FOR_EACH_INSTRUCTION_SET(DECLARE_METHOD)

#define LIST_METHOD(isa, name, level) [level] = &QB_FLOOD_METHOD_NAME(isa),
static const qb_lone_method *const FLOOD_METHODS[] = {QB_FOR_EACH_INSTRUCTION_SET(LIST_METHOD)};

static void free_workers(void *object) {
    const lone_engine *self = object;
    for (size_t k = 0; k < self->threads; k++)
        qb_arena_free(&self->workers[k].arena);
}

qb_status qb_lone_engine(const qb_problem *problem, qb_belief_settings settings, qb_arena *arena,
                         qb_relay_engine **engine) {
    const qb_instruction_set *set = qb_best_instruction_set(problem->settings.widest_vectors);
    const bool is_parallel = settings.schedule == QB_PARALLEL;
    const size_t threads = problem->settings.threads;
    lone_engine *self;
    QB_TAKE(arena, self, 1);
    *self = (lone_engine){
        {.decode = decode, .chunking = qb_host_chunking(threads), .hardware = self->hardware},
        .settings = settings,
        .method = is_parallel ? FLOOD_METHODS[set->level] : &qb_serial_method,
        .threads = threads};
    snprintf(self->hardware, sizeof self->hardware,
             QB_DESCRIBE_CPU(is_parallel ? set->name : "scalar", threads));
    QB_TAKE(arena, self->priors, problem->model->num_variables + MOST_LANES);
    for (size_t v = 0; v < problem->model->num_variables; v++)
        self->priors[v] = prior_from(settings, qb_prior(problem, v));
    if (self->method->band_width)
        QB_TRY(qb_make_bands(problem, self->method->band_width, arena, &self->tables));
    QB_TAKE(arena, self->workers, threads);
    *engine = &self->engine;
    return qb_arena_defer(arena, free_workers, self);
}

qb_status qb_cpu_flood_engine(const qb_problem *problem, qb_device *device, qb_arena *arena,
                              qb_relay_engine **engine) {
    (void)device;
    return qb_lone_engine(problem, (qb_belief_settings){true, QB_PARALLEL}, arena, engine);
}
