#include "api/blueprint.h"

#include "api/auto_recipe.h"
#include "model/compact.h"

static const qb_osd_settings WINDOW_FALLBACK = {QB_OSD_CS, 10};

static qb_status take_every_error(qb_blueprint *blueprint, qb_arena *arena) {
    qb_model **holder;
    QB_TRY(qb_model_holder(arena, &holder));
    QB_TRY(qb_model_with_every_error(blueprint->model, holder));
    /* The user's model outlives the copy, so its coordinates can be borrowed. */
    (*holder)->coordinates = blueprint->model->coordinates;
    blueprint->model = *holder;
    return QB_OK;
}

static bool has_only_edges(const qb_model *graph) {
    for (size_t v = 0; v < graph->num_variables; v++)
        if (qb_list_length(graph->checks, v) > 2)
            return false;
    return true;
}

/* Preset auto takes any model, so one that does not split is kept whole. So is a graph of plain
 * edges, unless it falls apart: its seeming pairs are only edges between two detectors of its
 * boundary. */
static qb_status halve_for_auto(const qb_model *graph, qb_arena *arena, qb_halves *halves) {
    const qb_status status = qb_split(graph, arena, halves);
    if (status != QB_OK && status != QB_ERROR_INVALID)
        return status;
    if (status == QB_OK && halves->count == 2 && !(halves->num_pairs && has_only_edges(graph)))
        return QB_OK;
    return qb_keep_whole(graph, arena, halves);
}

/* A window takes the message step of the whole, so that their posteriors have the same unit. */
static qb_status complete(qb_blueprint *blueprint, const qb_problem *whole, qb_arena *arena) {
    qb_recipe *recipe = &blueprint->recipe;
    const qb_model *graph = qb_graph_of(blueprint->model);
    qb_halves *halves = &blueprint->split.halves;
    if (recipe->automatic.version) {
        QB_TRY(halve_for_auto(graph, arena, halves));
        qb_choose_recipe(halves, recipe);
    } else if (recipe->correlated.most_passes) {
        QB_TRY(qb_split(graph, arena, halves));
    }
    QB_TRY(qb_problem_init(&blueprint->problem, blueprint->model, &recipe->relay, arena));
    if (whole && whole->settings.precision == recipe->relay.precision) {
        blueprint->problem.step_bits = whole->step_bits;
        blueprint->problem.steps_per_unit = whole->steps_per_unit;
    }
    if (!recipe->automatic.version && halves->count < 2)
        return QB_OK;
    return qb_split_problem_init(&blueprint->split, &blueprint->problem, recipe, arena);
}

qb_status qb_blueprint_init(qb_blueprint *blueprint, const qb_model *model, const qb_recipe *recipe,
                            bool has_shot_priors, qb_arena *arena) {
    *blueprint = (qb_blueprint){model, *recipe, .given = recipe};
    blueprint->recipe.relay.has_shot_priors = has_shot_priors;
    if (has_shot_priors)
        QB_TRY(take_every_error(blueprint, arena));
    QB_TRY(qb_plan_windows(blueprint->model, recipe, arena, &blueprint->windows));
    if (qb_slides(&blueprint->windows))
        return qb_problem_init(&blueprint->problem, blueprint->model, &blueprint->recipe.relay,
                               arena);
    return complete(blueprint, NULL, arena);
}

qb_status qb_window_blueprint_init(qb_blueprint *blueprint, const qb_model *model,
                                   const qb_blueprint *whole, qb_arena *arena) {
    *blueprint = (qb_blueprint){model, *whole->given};
    blueprint->recipe.relay.has_shot_priors = whole->recipe.relay.has_shot_priors;
    /* A guess that explains nothing would spoil the windows that follow. */
    if (blueprint->recipe.osd.method == QB_NO_OSD)
        blueprint->recipe.osd = WINDOW_FALLBACK;
    return complete(blueprint, &whole->problem, arena);
}
