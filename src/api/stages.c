#include "api/stages.h"

#include "api/auto_recipe.h"
#include "api/blueprint.h"
#include "api/relay_stages.h"
#include "belief/lone.h"
#include "compose/escalate.h"
#include "compose/gaps.h"
#include "compose/skip_idle.h"
#include "correlated/home.h"
#include "lookup/lookup.h"
#include "relay/stage.h"
#include "window/slide.h"

#include <stdio.h>

/* It lives as long as the stages, since a stream may call for new kinds of window later. */
typedef struct assembly {
    qb_stages *stages;
    const qb_blueprint *blueprint;
    qb_placement placement;
    qb_windows windows;
    /* Those of the whole model or of its first window, by which the decoder describes itself. */
    const qb_relay_engine *first_engine;
    const qb_blueprint *first_blueprint;
} assembly;

static qb_status join_whole(const qb_blueprint *blueprint, const qb_placement *placement,
                            qb_arena *arena, qb_relay_engine **engine, qb_stage **stage) {
    const qb_belief_settings belief = blueprint->recipe.belief;
    qb_relay_engine_maker *make = belief.is_product_sum ? placement->backend->make_product_sum
                                                        : placement->backend->make_relay;
    QB_TRY(belief.schedule == QB_PARALLEL
               ? make(&blueprint->problem, placement->device, arena, engine)
               : qb_lone_engine(&blueprint->problem, belief, arena, engine));
    return qb_join_relay(*engine, &blueprint->problem, blueprint->recipe.osd, arena, stage);
}

/* Puts Relay-BP on the whole model in front of `stage`, which then gets only the shots in doubt. */
static qb_status screen_whole(const qb_blueprint *blueprint, qb_relay_engine *engine,
                              const qb_device *device, qb_arena *arena, qb_stage **stage) {
    const qb_recipe *recipe = &blueprint->recipe;
    qb_stage *screening;
    QB_TRY(recipe->screening == QB_SCREEN_BY_WEIGHT
               ? qb_join_first_leg(engine, &blueprint->problem, SIZE_MAX, arena, &screening)
               : qb_relay_stage(engine, &blueprint->problem, arena, &screening));
    QB_TRY(qb_raise_doubts(screening, recipe->trust, arena, &screening));
    /* A contest takes a GPU about as long for one shot as for hundreds, so it likes long batches.
     */
    if (device)
        screening->chunking = (*stage)->chunking;
    return qb_escalate(screening, *stage, QB_SECOND_EFFORT, arena, stage);
}

static qb_status join_halves(const qb_blueprint *blueprint, const qb_placement *placement,
                             qb_arena *arena, qb_relay_engine **engine, qb_stage **stage) {
    const qb_split_problem *split = &blueprint->split;
    const qb_screening screening = blueprint->recipe.screening;
    const bool screens_whole = screening == QB_SCREEN_BY_RELAY || screening == QB_SCREEN_BY_WEIGHT;
    /* Where a part cannot happen alone, the halves' solutions may not join into one of the whole.
     */
    const bool falls_back = split->halves.has_impure_parts || split->has_shot_priors;
    qb_alternations passes;
    qb_relay_engine *whole_engine = NULL;
    qb_stage *fallback = NULL;
    QB_TRY(qb_join_alternations(split, &blueprint->recipe, placement, arena, engine, &passes));
    if (falls_back || screens_whole)
        QB_TRY(join_whole(blueprint, placement, arena, &whole_engine, &fallback));
    *stage = passes.contest;
    if (screening == QB_SCREEN_BY_PASSES || screening == QB_SCREEN_BY_WEIGHT)
        QB_TRY(qb_escalate(passes.screening, passes.contest, QB_SECOND_EFFORT, arena, stage));
    if (screens_whole) {
        QB_TRY(screen_whole(blueprint, whole_engine, placement->device, arena, stage));
        *engine = whole_engine;
    }
    QB_TRY(qb_keep_in_one_space(*stage, placement->device, arena, stage));
    return falls_back ? qb_escalate(*stage, fallback, QB_SECOND_EFFORT, arena, stage) : QB_OK;
}

static qb_status surround_for_auto(const qb_blueprint *blueprint, qb_device *device,
                                   qb_arena *arena, qb_stage **stage) {
    QB_TRY(qb_add_lookup(&blueprint->problem, *stage, device, arena, stage));
    QB_TRY(qb_estimate_gaps(*stage, qb_faults_of(blueprint->model).weight, arena, stage));
    return qb_keep_in_one_space(*stage, device, arena, stage);
}

/* Joins the stages that decode a model, or a window's model, all at once. */
static qb_status join_decoder(assembly *self, const qb_blueprint *blueprint, qb_arena *arena,
                              qb_stage **stage) {
    const qb_placement *placement = &self->placement;
    qb_relay_engine *engine;
    QB_TRY((blueprint->split.num_problems ? join_halves : join_whole)(blueprint, placement, arena,
                                                                      &engine, stage));
    if (blueprint->recipe.automatic.version)
        QB_TRY(surround_for_auto(blueprint, placement->device, arena, stage));
    if (!self->first_engine) {
        self->first_engine = engine;
        self->first_blueprint = blueprint;
    }
    return QB_OK;
}

static qb_status skip_if_compact(const qb_model *model, qb_device *device, qb_arena *arena,
                                 qb_stage **stage) {
    return model->compact ? qb_skip_idle_detectors(model, *stage, device, arena, stage) : QB_OK;
}

static qb_status join_window(void *context, const qb_model *model, qb_arena *arena,
                             qb_stage **stage) {
    assembly *self = context;
    qb_blueprint *blueprint;
    QB_TAKE(arena, blueprint, 1);
    QB_TRY(qb_window_blueprint_init(blueprint, model, self->blueprint, arena));
    QB_TRY(join_decoder(self, blueprint, arena, stage));
    return skip_if_compact(model, self->placement.device, arena, stage);
}

static qb_status join_stages(assembly *self, qb_arena *arena, qb_stage **stage) {
    const qb_blueprint *blueprint = self->blueprint;
    qb_device *device = self->placement.device;
    self->windows = (qb_windows){&blueprint->windows, device, join_window, self, arena};
    self->first_engine = NULL;
    if (qb_slides(&blueprint->windows))
        QB_TRY(qb_slide_windows(&self->windows, &blueprint->problem, arena, stage));
    else
        QB_TRY(join_decoder(self, blueprint, arena, stage));
    QB_TRY(skip_if_compact(blueprint->model, device, arena, stage));
    if (!blueprint->problem.settings.has_shot_priors)
        return QB_OK;
    QB_TRY(qb_weigher_create(*stage, device, arena, &self->stages->weigher));
    *stage = &self->stages->weigher->stage;
    return QB_OK;
}

static void describe(const assembly *self, char *text, size_t size) {
    const qb_window_plan *plan = &self->blueprint->windows;
    qb_describe_recipe(&self->first_blueprint->split.halves, &self->first_blueprint->recipe, text,
                       size);
    const size_t used = strlen(text);
    if (qb_slides(plan))
        snprintf(text + used, size - used, "; in windows of %zu rounds that commit %zu",
                 plan->window, plan->commit);
}

/* With backend "auto", this runs once for each back end that is tried. */
static qb_status assemble(void *context, const qb_placement *placement, qb_arena *arena) {
    assembly *self = context;
    qb_stages *stages = self->stages;
    self->placement = *placement;
    QB_TRY(join_stages(self, arena, &stages->whole));
    stages->windows = self->blueprint->windows.window ? &self->windows : NULL;
    stages->hardware = self->first_engine->hardware;
    stages->kernel_shape = self->first_engine->shape;
    if (stages->recipe.automatic.version)
        describe(self, stages->description, sizeof stages->description);
    QB_TRY(qb_arena_nest(arena, &stages->weigher_arena));
    return qb_pipeline_create(placement->device, stages->recipe.relay.threads, arena,
                              &stages->pipeline);
}

static qb_status start_assembly(qb_stages *stages, bool has_shot_priors, qb_arena *arena,
                                assembly **started) {
    qb_blueprint *blueprint;
    QB_TAKE(arena, blueprint, 1);
    QB_TAKE(arena, *started, 1);
    **started = (assembly){stages, blueprint, stages->placement};
    return qb_blueprint_init(blueprint, stages->model, &stages->recipe, has_shot_priors, arena);
}

/* The recipe's tables are the options', which may be freed before a weigher is added. */
static qb_status keep_times(qb_round_hints *hints, qb_arena *arena) {
    double *copy;
    if (!hints->times)
        return QB_OK;
    QB_TAKE(arena, copy, hints->num_times);
    hints->times = memcpy(copy, hints->times, hints->num_times * sizeof *copy);
    return QB_OK;
}

qb_status qb_stages_init(qb_stages *stages, const qb_model *model, const qb_recipe *recipe,
                         qb_arena *arena) {
    *stages = (qb_stages){model, *recipe};
    assembly *started;
    QB_TRY(keep_times(&stages->recipe.windows.hints, arena));
    QB_TRY(start_assembly(stages, model->num_heralded, arena, &started));
    stages->recipe.relay.explicit_gammas = started->blueprint->problem.settings.explicit_gammas;
    return qb_place(recipe->where, assemble, started, arena, &stages->placement);
}

qb_status qb_stages_add_weigher(qb_stages *stages) {
    if (stages->weigher)
        return QB_OK;
    if (stages->placement.device)
        QB_TRY(qb_device_require_usable(stages->placement.device));
    assembly *started;
    qb_stage *stage;
    qb_status status = start_assembly(stages, true, stages->weigher_arena, &started);
    if (status == QB_OK)
        status = join_stages(started, stages->weigher_arena, &stage);
    if (status != QB_OK)
        qb_arena_free(stages->weigher_arena);
    return status;
}
