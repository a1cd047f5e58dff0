#include "relay/gpu/tune.h"

#include "base/clock.h"
#include "relay/gpu/engine.h"
#include "relay/gpu/load.h"
#include "relay/gpu/planner.h"
#include "relay/gpu/test_batch.h"

#include <stdlib.h>

enum {
    LATER_LEGS = 4,
    LEG_ITERATIONS = 60,
    FIRST_SHOTS = 64,
    MOST_SHOTS = 1 << 20,
    MOST_BYTES = 64 << 20,
    REPEATS = 3,
};
static const double TRIAL_SECONDS = 0.1, LEAST_GAIN = 1.02;

typedef struct tuner {
    qb_arena arena;
    const qb_problem *problem;
    qb_problem brief;
    qb_device *device;
    qb_pipeline *pipeline;
    const char *backend;
    qb_tuning_report *report;
    qb_test_batch expected, actual;
    qb_shape wish, shape; /* The best so far, as asked for and as planned. */
    double best_rate;
} tuner;

static qb_status time_batch(const tuner *self, qb_loaded_kernel *loaded, const qb_test_batch *batch,
                            double *seconds) {
    const double start = qb_seconds();
    QB_TRY(qb_test_batch_decode(batch, self->pipeline, &loaded->engine));
    *seconds = qb_seconds() - start;
    return QB_OK;
}

/* Grows the batch until it takes long enough to time. */
static qb_status choose_batch(tuner *self, qb_loaded_kernel *loaded) {
    const qb_model *model = self->problem->model;
    const size_t bytes = qb_bytes_for(model->num_detectors) + qb_bytes_for(model->num_observables);
    const size_t most = qb_max(FIRST_SHOTS, qb_min(MOST_SHOTS, MOST_BYTES / (bytes + 1)));
    uint8_t *shots;
    QB_TRY(qb_test_shots(model, most, &self->arena, &shots));
    self->expected = self->actual = (qb_test_batch){&self->brief, shots, most};
    QB_TRY(qb_test_batch_take_results(&self->expected, false, &self->arena));
    QB_TRY(qb_test_batch_take_results(&self->actual, false, &self->arena));
    /* Even the first batch lets every group take several shots in turn. */
    size_t count = qb_min(most, qb_max(FIRST_SHOTS, 16 * loaded->groups));
    for (double seconds;; count = qb_min(most, 2 * count)) {
        self->expected.num_shots = self->actual.num_shots = count;
        QB_TRY(time_batch(self, loaded, &self->expected, &seconds));
        if (seconds >= TRIAL_SECONDS || count == most)
            return QB_OK;
    }
}

static qb_status measure(tuner *self, qb_loaded_kernel *loaded, double *rate) {
    if (!self->expected.num_shots)
        QB_TRY(choose_batch(self, loaded));
    for (int k = 0; k < REPEATS; k++) {
        double seconds;
        QB_TRY(time_batch(self, loaded, &self->actual, &seconds));
        const char *difference = qb_test_batch_difference(&self->actual, &self->expected);
        QB_REQUIRE(!difference, QB_ERROR_DEVICE,
                   "two kernel shapes gave different %s, so this device cannot be trusted",
                   difference);
        if ((double)self->actual.num_shots / seconds > *rate)
            *rate = (double)self->actual.num_shots / seconds;
    }
    return QB_OK;
}

static qb_status tell(const tuner *self, const qb_shape *shape, double rate, bool is_result) {
    qb_text text = {0};
    const qb_status status = qb_shape_spell(shape, &text);
    if (status == QB_OK)
        self->report(self->backend,
                     &(qb_tuning_step){self->device->info.name, text.items,
                                       rate > 0 ? NULL : qb_last_error(), rate, is_result});
    free(text.items);
    return status;
}

/* Once one shape has run, others that cannot be built are passed over. */
static qb_status try_shape(tuner *self, qb_shape wish) {
    qb_arena arena = {0};
    qb_loaded_kernel *loaded;
    qb_shape planned = wish;
    double rate = 0;
    qb_status status = qb_load_kernel(&self->brief, self->device, &wish, &arena, &loaded);
    if (status == QB_OK) {
        planned = loaded->shape;
        status = measure(self, loaded, &rate);
    } else if (self->best_rate > 0) {
        status = QB_OK;
    }
    qb_arena_free(&arena);
    QB_TRY(status);
    if (rate > LEAST_GAIN * self->best_rate) {
        self->wish = wish;
        self->shape = planned;
        self->best_rate = rate;
    }
    return tell(self, &planned, rate, false);
}

/* Tries other values of one choice, and leaves those that depend on it to the planner. */
static qb_status vary(tuner *self, size_t offset, const size_t *values, size_t count,
                      size_t highest) {
    const qb_shape start = self->wish;
    const size_t known = *(size_t *)((char *)&self->shape + offset);
    for (size_t k = 0; k < count; k++) {
        qb_shape wish = start;
        *(size_t *)((char *)&wish + offset) = values[k];
        if (values[k] != known && values[k] && values[k] <= highest)
            QB_TRY(try_shape(self, wish));
    }
    return QB_OK;
}

#define VARY(name, highest, ...)                                                                   \
    QB_TRY(vary(self, offsetof(qb_shape, name), (const size_t[]){__VA_ARGS__},                     \
                QB_COUNT_OF(((const size_t[]){__VA_ARGS__})), highest))

/* Held edges need more registers a thread, so they may pay only with fewer threads. */
static qb_status vary_held_edges(tuner *self) {
    const size_t warp = self->device->info.limits.warp_threads;
    qb_shape wish = self->wish;
    wish.held_edges = self->shape.held_edges ? 0 : QB_MOST_HELD_EDGES;
    QB_TRY(try_shape(self, wish));
    wish.threads = wish.threads / 2 / warp * warp;
    return wish.held_edges && wish.threads ? try_shape(self, wish) : QB_OK;
}

static qb_status search(tuner *self) {
    const qb_gpu_limits *limits = &self->device->info.limits;
    const qb_shape *best = &self->shape;
    const size_t warp = limits->warp_threads;
    QB_TRY(try_shape(self, self->wish));
    VARY(tiled, 1, 1);
    if (!best->tiled && best->blocks > 1)
        VARY(blocks, 1 + limits->further_blocks, best->blocks - 1, best->blocks + 1);
    VARY(threads, limits->group_threads, best->threads / 2 / warp * warp,
         qb_round_up(best->threads * 3 / 4, warp), 2 * best->threads);
    self->wish.threads = best->threads;
    if (!best->tiled && !best->slices && self->problem->settings.precision == QB_FIXED)
        QB_TRY(vary_held_edges(self));
    VARY(groups_per_unit, qb_min(limits->unit_groups, limits->unit_threads / best->threads),
         best->groups_per_unit - 1, best->groups_per_unit + 1);
    if (best->tiled) {
        VARY(tile_kib, 256, best->tile_kib / 2, best->tile_kib * 3 / 4);
        VARY(piece_quads, QB_MOST_PIECE_QUADS, 11, 15, 23);
    } else {
        VARY(kept_quads, QB_MOST_KEPT_QUADS, best->kept_quads / 2, best->kept_quads + 2);
        VARY(lookahead, 2, 1, 2);
        VARY(hash_bits, 5, 5);
    }
    return QB_OK;
}

/* Shots that are not cut short may be too long for the resident kernel. */
static qb_status rule_out_resident(tuner *self) {
    qb_plan plan = {0};
    const qb_status status =
        qb_plan_init(&plan, self->problem, &self->device->info.limits, &self->wish);
    if (plan.shape.tiled)
        self->wish.tiled = 1;
    qb_plan_free(&plan);
    return status;
}

static qb_status tune(tuner *self, qb_text *result) {
    QB_TRY(qb_cache_require_writable());
    QB_TRY(qb_pipeline_create(self->device, 1, &self->arena, &self->pipeline));
    QB_TRY(rule_out_resident(self));
    QB_TRY(search(self));
    QB_TRY(qb_shape_spell(&self->shape, result));
    QB_TRY(qb_cache_store("tuning", qb_tuning_key(self->device, self->problem), result->items,
                          result->count));
    return tell(self, &self->shape, self->best_rate, true);
}

qb_problem qb_problem_for_tuning(const qb_problem *problem) {
    return qb_problem_cut_short(problem, LATER_LEGS, LEG_ITERATIONS);
}

qb_status qb_tune_kernel(const qb_problem *problem, qb_device *device, const char *backend,
                         qb_tuning_report *report) {
    tuner self = {.problem = problem,
                  .brief = qb_problem_for_tuning(problem),
                  .device = device,
                  .backend = backend,
                  .report = report,
                  .wish = qb_open_shape()};
    qb_text result = {0};
    const qb_status status = tune(&self, &result);
    free(result.items);
    qb_arena_free(&self.arena);
    return status;
}
