#include "relay/gpu/low_latency.h"

#include "relay/gpu/engine.h"

enum {
    VARIABLES_PER_THREAD = 3,
    SHOTS_PER_UNIT = 64,
    /* One long job should not wait for a second compilation. The program's begins with two small
     * batches, and may end with a third. */
    BUILDING_BATCH = 4,
};

qb_wide qb_wide_for(const qb_gpu_engine *usual, const qb_problem *problem) {
    const qb_gpu_limits *limits = &usual->info.limits;
    const qb_model *model = problem->model;
    const size_t useful =
        qb_max(model->num_detectors, qb_divide_up(model->num_variables, VARIABLES_PER_THREAD));
    const size_t threads = qb_min(qb_round_up(useful, limits->warp_threads), limits->group_threads);
    if (usual->shape.tiled || usual->shape.groups_per_unit == 1 ||
        threads < 2 * usual->shape.threads)
        return (qb_wide){0};
    return (qb_wide){problem, threads, SHOTS_PER_UNIT * limits->units};
}

/* It is only faster, so if there is no room for it, the usual engine goes on. */
static qb_status build(qb_wide *wide, const qb_gpu_driver *driver) {
    qb_shape wish = qb_open_shape();
    wish.tiled = 0;
    wish.threads = wide->threads;
    wish.groups_per_unit = 1;
    const qb_status status = qb_gpu_engine_create(driver, wide->problem, &wish, &wide->engine);
    if (status != QB_OK || ((qb_gpu_engine *)wide->engine)->shape.tiled)
        qb_wide_release(wide);
    return status == QB_ERROR_UNSUPPORTED || status == QB_ERROR_MEMORY ? QB_OK : status;
}

qb_status qb_choose_engine(qb_gpu_engine *usual, const qb_batch *batch, qb_engine **chosen) {
    qb_wide *wide = &usual->wide;
    const bool is_small =
        batch->num_shots <= wide->most_shots && !batch->experiment && !batch->on_device;
    /* A batch with places is OSD's second pass over the same call. */
    if (is_small && !batch->places && ++wide->small_batches == BUILDING_BATCH)
        QB_TRY(build(wide, usual->driver));
    *chosen = is_small && wide->engine ? wide->engine : &usual->engine;
    return QB_OK;
}

void qb_wide_release(qb_wide *wide) {
    if (wide->engine)
        wide->engine->destroy(wide->engine);
    *wide = (qb_wide){0};
}
