#include "relay/gpu/low_latency.h"

#include "relay/gpu/load.h"

enum {
    /* A lone shot of [[72,12,6]] takes the same time on 256 to 800 threads. */
    VARIABLES_PER_THREAD = 3,
    SHOTS_PER_UNIT = 64, /* The most in a small batch. */
};

typedef struct two_kernels {
    qb_relay_engine engine;
    const qb_problem *problem;
    qb_loaded_kernel *usual, *wide;
    qb_arena *wide_arena;
    size_t wide_threads;
    bool has_tried_wide;
} two_kernels;

/* The wide kernel is only faster, so if the device has no room for it, the usual one goes on. */
static qb_status load_wide(two_kernels *self) {
    qb_shape wish = qb_open_shape();
    wish.tiled = 0;
    wish.threads = self->wide_threads;
    wish.groups_per_unit = wish.blocks = 1;
    wish.slices = wish.held_edges = 0;
    const qb_status status =
        qb_load_kernel(self->problem, self->usual->device, &wish, self->wide_arena, &self->wide);
    if (status != QB_OK || self->wide->shape.tiled) {
        qb_arena_free(self->wide_arena);
        self->wide = NULL;
    }
    self->has_tried_wide =
        status == QB_OK || status == QB_ERROR_UNSUPPORTED || status == QB_ERROR_MEMORY;
    return self->has_tried_wide ? QB_OK : status;
}

static qb_status decode(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    two_kernels *self = (two_kernels *)engine;
    /* A batch that overlaps others is a part of a long call, however small it is. */
    const bool is_small =
        batch->space == QB_ON_HOST && !batch->queue->overlaps &&
        batch->num_shots <= SHOTS_PER_UNIT * self->usual->device->info.limits.units;
    /* Compiling takes as long as thousands of small batches, so no real batch waits for it. */
    if (is_small && batch->queue->rehearses && !self->has_tried_wide)
        QB_TRY(load_wide(self));
    qb_relay_engine *chosen = is_small && self->wide ? &self->wide->engine : &self->usual->engine;
    return chosen->decode(chosen, problem, batch);
}

qb_status qb_with_low_latency(qb_loaded_kernel *usual, const qb_problem *problem, qb_arena *arena,
                              qb_relay_engine **engine) {
    const qb_gpu_limits *limits = &usual->device->info.limits;
    const qb_model *model = problem->model;
    const size_t useful =
        qb_max(model->num_detectors, qb_divide_up(model->num_variables, VARIABLES_PER_THREAD));
    const size_t threads = qb_min(qb_round_up(useful, limits->warp_threads), limits->group_threads);
    *engine = &usual->engine;
    if (usual->shape.tiled || usual->shape.groups_per_unit == 1 ||
        threads < 2 * usual->shape.threads)
        return QB_OK;
    two_kernels *self;
    QB_TAKE(arena, self, 1);
    *self = (two_kernels){usual->engine, problem, usual, .wide_threads = threads};
    self->engine.decode = decode;
    *engine = &self->engine;
    return qb_arena_nest(arena, &self->wide_arena);
}
