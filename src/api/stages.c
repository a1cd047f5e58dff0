#include "api/stages.h"

#include "api/auto_recipe.h"
#include "api/blueprint.h"
#include "api/relay_stages.h"
#include "compose/escalate.h"
#include "compose/gaps.h"
#include "compose/skip_idle.h"
#include "correlated/home.h"
#include "lookup/lookup.h"

typedef struct assembly {
    qb_stages *stages;
    const qb_blueprint *blueprint;
} assembly;

static qb_status join_whole(const qb_blueprint *blueprint, const qb_placement *placement,
                            qb_arena *arena, qb_relay_engine **engine, qb_stage **stage) {
    QB_TRY(placement->backend->make_relay(&blueprint->problem, placement->device, arena, engine));
    return qb_join_relay(*engine, &blueprint->problem, blueprint->recipe.osd, arena, stage);
}

static qb_status join_halves(const qb_blueprint *blueprint, const qb_placement *placement,
                             qb_arena *arena, qb_relay_engine **engine, qb_stage **stage) {
    const qb_split_problem *split = &blueprint->split;
    const qb_screening screening = blueprint->recipe.screening;
    /* Where a part cannot happen alone, the halves' solutions may not join into one of the whole.
     */
    const bool falls_back = split->halves.has_impure_parts || split->has_shot_priors;
    qb_alternations passes;
    qb_relay_engine *whole_engine = NULL;
    qb_stage *fallback = NULL;
    QB_TRY(qb_join_alternations(split, &blueprint->recipe, placement, arena, engine, &passes));
    if (falls_back || screening == QB_SCREEN_BY_RELAY)
        QB_TRY(join_whole(blueprint, placement, arena, &whole_engine, &fallback));
    if (screening == QB_SCREEN_BY_RELAY) {
        QB_TRY(qb_relay_stage(whole_engine, &blueprint->problem, arena, &passes.screening));
        QB_TRY(qb_doubt_close_calls(passes.screening, blueprint->recipe.least_gap, arena,
                                    &passes.screening));
        /* A contest takes a GPU about as long for one shot as for hundreds, so it likes long
         * batches. */
        if (placement->device)
            passes.screening->chunking = passes.contest->chunking;
        *engine = whole_engine;
    }
    *stage = passes.contest;
    if (screening != QB_SCREEN_NOTHING)
        QB_TRY(qb_escalate(passes.screening, passes.contest, QB_SECOND_EFFORT, arena, stage));
    QB_TRY(qb_keep_in_one_space(*stage, placement->device, arena, stage));
    return falls_back ? qb_escalate(*stage, fallback, QB_SECOND_EFFORT, arena, stage) : QB_OK;
}

static qb_status surround_for_auto(const qb_blueprint *blueprint, qb_device *device,
                                   qb_arena *arena, qb_stage **stage) {
    QB_TRY(qb_add_lookup(&blueprint->problem, *stage, device, arena, stage));
    QB_TRY(qb_estimate_gaps(*stage, qb_faults_of(blueprint->model).weight, arena, stage));
    return qb_keep_in_one_space(*stage, device, arena, stage);
}

static qb_status join_stages(const assembly *self, const qb_placement *placement, qb_arena *arena,
                             qb_relay_engine **engine, qb_stage **stage) {
    const qb_blueprint *blueprint = self->blueprint;
    QB_TRY((blueprint->split.num_problems ? join_halves : join_whole)(blueprint, placement, arena,
                                                                      engine, stage));
    if (blueprint->recipe.automatic.version)
        QB_TRY(surround_for_auto(blueprint, placement->device, arena, stage));
    if (blueprint->model->compact)
        QB_TRY(qb_skip_idle_detectors(blueprint->model, *stage, placement->device, arena, stage));
    if (!blueprint->problem.settings.has_shot_priors)
        return QB_OK;
    QB_TRY(qb_weigher_create(*stage, placement->device, arena, &self->stages->weigher));
    *stage = &self->stages->weigher->stage;
    return QB_OK;
}

/* With backend "auto", this runs once for each back end that is tried. */
static qb_status assemble(void *context, const qb_placement *placement, qb_arena *arena) {
    qb_stages *stages = ((assembly *)context)->stages;
    qb_relay_engine *engine;
    QB_TRY(join_stages(context, placement, arena, &engine, &stages->whole));
    stages->hardware = engine->hardware;
    stages->kernel_shape = engine->shape;
    QB_TRY(qb_arena_nest(arena, &stages->weigher_arena));
    return qb_pipeline_create(placement->device, stages->recipe.relay.threads, arena,
                              &stages->pipeline);
}

static qb_status start_assembly(qb_stages *stages, bool has_shot_priors, qb_arena *arena,
                                assembly *started) {
    qb_blueprint *blueprint;
    QB_TAKE(arena, blueprint, 1);
    *started = (assembly){stages, blueprint};
    return qb_blueprint_init(blueprint, stages->model, &stages->recipe, has_shot_priors, arena);
}

qb_status qb_stages_init(qb_stages *stages, const qb_model *model, const qb_recipe *recipe,
                         qb_arena *arena) {
    *stages = (qb_stages){model, *recipe};
    assembly started;
    QB_TRY(start_assembly(stages, model->num_heralded, arena, &started));
    if (recipe->automatic.version)
        qb_describe_recipe(&started.blueprint->split.halves, &started.blueprint->recipe,
                           stages->description, sizeof stages->description);
    /* The recipe's table is the options', which may be freed before a weigher is added. */
    stages->recipe.relay.explicit_gammas = started.blueprint->problem.settings.explicit_gammas;
    return qb_place(recipe->where, assemble, &started, arena, &stages->placement);
}

qb_status qb_stages_add_weigher(qb_stages *stages) {
    if (stages->weigher)
        return QB_OK;
    if (stages->placement.device)
        QB_TRY(qb_device_require_usable(stages->placement.device));
    assembly started;
    qb_relay_engine *engine;
    qb_stage *stage;
    qb_status status = start_assembly(stages, true, stages->weigher_arena, &started);
    if (status == QB_OK)
        status = join_stages(&started, &stages->placement, stages->weigher_arena, &engine, &stage);
    if (status != QB_OK)
        qb_arena_free(stages->weigher_arena);
    return status;
}
