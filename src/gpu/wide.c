#include "gpu/wide.h"

#include "gpu/engine.h"

enum {
    VARIABLES_PER_THREAD = 3,
    SHOTS_PER_UNIT = 64,
    /* A program that decodes once should not wait for a second compilation. */
    BATCHES_BEFORE_BUILDING = 2,
};

qb_wide qb_wide_for(const qb_gpu_engine *usual, const qb_problem *problem) {
    const qb_gpu_limits *limits = &usual->info.limits;
    const qb_model *model = problem->model;
    const size_t useful =
        qb_max(model->num_detectors, qb_divide_up(model->num_variables, VARIABLES_PER_THREAD));
    const size_t threads = qb_min(qb_round_up(useful, limits->warp_threads), limits->group_threads);
    if (usual->shape.streaming || usual->shape.groups_per_unit == 1 ||
        threads < 2 * usual->shape.threads)
        return (qb_wide){0};
    return (qb_wide){problem, threads, SHOTS_PER_UNIT * limits->units};
}

/* It is only faster, so if it cannot be had, the usual engine goes on. */
static void build(qb_wide *wide, const qb_gpu_driver *driver) {
    qb_shape wish = qb_open_shape();
    wish.streaming = 0;
    wish.threads = wide->threads;
    wish.groups_per_unit = 1;
    if (qb_gpu_engine_create(driver, wide->problem, &wish, &wide->engine) != QB_OK ||
        ((qb_gpu_engine *)wide->engine)->shape.streaming)
        qb_wide_release(wide);
}

qb_engine *qb_engine_for(qb_gpu_engine *usual, const qb_batch *batch) {
    qb_wide *wide = &usual->wide;
    if (batch->num_shots > wide->most_shots || batch->experiment || batch->on_device)
        return &usual->engine;
    if (++wide->small_batches == BATCHES_BEFORE_BUILDING)
        build(wide, usual->driver);
    return wide->engine ? wide->engine : &usual->engine;
}

void qb_wide_release(qb_wide *wide) {
    if (wide->engine)
        wide->engine->destroy(wide->engine);
    *wide = (qb_wide){0};
}
