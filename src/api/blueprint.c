#include "api/blueprint.h"

#include "api/auto_recipe.h"
#include "model/compact.h"

static qb_status take_every_error(qb_blueprint *blueprint, qb_arena *arena) {
    qb_model **holder;
    QB_TRY(qb_model_holder(arena, &holder));
    QB_TRY(qb_model_with_every_error(blueprint->model, holder));
    blueprint->model = *holder;
    return QB_OK;
}

/* Preset auto takes any model, so one that does not split is kept whole. */
static qb_status halve_for_auto(const qb_model *graph, qb_arena *arena, qb_halves *halves) {
    const qb_status status = qb_split(graph, arena, halves);
    if (status != QB_OK && status != QB_ERROR_INVALID)
        return status;
    if (status == QB_OK && halves->count == 2)
        return QB_OK;
    return qb_keep_whole(graph, arena, halves);
}

qb_status qb_blueprint_init(qb_blueprint *blueprint, const qb_model *model, const qb_recipe *recipe,
                            bool has_shot_priors, qb_arena *arena) {
    *blueprint = (qb_blueprint){model, *recipe};
    if (has_shot_priors)
        QB_TRY(take_every_error(blueprint, arena));
    const qb_model *graph = qb_graph_of(blueprint->model);
    qb_halves *halves = &blueprint->split.halves;
    if (recipe->automatic.version) {
        QB_TRY(halve_for_auto(graph, arena, halves));
        qb_choose_recipe(halves, &blueprint->recipe);
    } else if (recipe->correlated.most_passes) {
        QB_TRY(qb_split(graph, arena, halves));
    }
    blueprint->recipe.relay.has_shot_priors = has_shot_priors;
    QB_TRY(qb_problem_init(&blueprint->problem, blueprint->model, &blueprint->recipe.relay, arena));
    if (!recipe->automatic.version && halves->count < 2)
        return QB_OK;
    return qb_split_problem_init(&blueprint->split, &blueprint->problem, &blueprint->recipe, arena);
}
