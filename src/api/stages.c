#include "api/stages.h"

#include "compose/escalate.h"
#include "compose/skip_idle.h"
#include "osd/osd.h"

typedef struct assembly {
    qb_stages *stages;
    const qb_model *model;
    const qb_recipe *recipe;
    const qb_problem *problem;
} assembly;

/* Puts OSD behind `stage`, which is Relay-BP or plain BP on `engine`. */
static qb_status add_osd(const assembly *self, qb_relay_engine *engine, qb_arena *arena,
                         qb_stage **stage) {
    qb_stage *fallback;
    QB_TRY(qb_osd_stage(*stage, self->recipe->osd, self->recipe->relay.threads, arena, &fallback));
    /* OSD reads the first leg's posteriors. Relay-BP leaves few shots unsolved, and writing every
     * shot's posteriors for their sake would slow them all. So those few run that leg again. */
    if (self->problem->settings.stop.later_legs) {
        qb_problem *one_leg;
        qb_stage *first_leg;
        QB_TAKE(arena, one_leg, 1);
        *one_leg = qb_problem_cut_short(self->problem, 0, SIZE_MAX);
        QB_TRY(qb_relay_stage(engine, one_leg, arena, &first_leg));
        QB_TRY(qb_escalate(first_leg, fallback, arena, &fallback));
    }
    return qb_escalate(*stage, fallback, arena, stage);
}

/* With backend "auto", this runs once for each back end that is tried. */
static qb_status assemble(void *context, const qb_placement *placement, qb_arena *arena) {
    const assembly *self = context;
    qb_stages *stages = self->stages;
    qb_relay_engine *engine;
    QB_TRY(placement->backend->make_relay(self->problem, placement->device, arena, &engine));
    stages->hardware = engine->hardware;
    stages->kernel_shape = engine->shape;
    QB_TRY(qb_relay_stage(engine, self->problem, arena, &stages->whole));
    if (self->recipe->osd.method != QB_NO_OSD)
        QB_TRY(add_osd(self, engine, arena, &stages->whole));
    if (self->model->compact)
        QB_TRY(qb_skip_idle_detectors(self->model, stages->whole, arena, &stages->whole));
    return qb_pipeline_create(placement->device, self->recipe->relay.threads, arena,
                              &stages->pipeline);
}

qb_status qb_stages_init(qb_stages *stages, const qb_model *model, const qb_recipe *recipe,
                         qb_arena *arena) {
    /* The problem comes first, because a mistake in it is no reason to try another back end. */
    qb_problem *problem;
    QB_TAKE(arena, problem, 1);
    QB_TRY(qb_problem_init(problem, model, &recipe->relay, arena));
    return qb_place(recipe->where, assemble, &(assembly){stages, model, recipe, problem}, arena,
                    &stages->placement);
}
