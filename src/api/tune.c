#include "api/tune.h"

#include "api/blueprint.h"

/* "auto" takes a back end only if it can make an engine, so one is made and then let go. */
static qb_status try_engine(void *problem, const qb_placement *placement, qb_arena *arena) {
    (void)arena;
    qb_arena own = {0};
    qb_relay_engine *engine;
    const qb_status status =
        placement->backend->make_relay(problem, placement->device, &own, &engine);
    qb_arena_free(&own);
    return status;
}

/* Nearly all of a long model's windows are like the one in its middle. */
static qb_status take_middle_window(const qb_blueprint *whole, qb_arena *arena,
                                    qb_blueprint *blueprint) {
    const qb_window_plan *plan = &whole->windows;
    const size_t length = plan->timeline.rounds.count;
    qb_window_kind kind;
    QB_TRY(qb_window_kind_init(&kind, &plan->timeline,
                               qb_window_at(plan, length / 2 / plan->commit, length), arena));
    return qb_window_blueprint_init(blueprint, kind.model, whole, arena);
}

static qb_status tune(const qb_model *model, const qb_options *options, qb_tuning_report *report,
                      qb_arena *arena) {
    qb_recipe recipe;
    qb_blueprint whole, window;
    qb_placement placement;
    QB_TRY(qb_options_resolve(options, &recipe));
    QB_TRY(qb_blueprint_init(&whole, model, &recipe, model->num_heralded, arena));
    if (qb_slides(&whole.windows))
        QB_TRY(take_middle_window(&whole, arena, &window));
    const qb_blueprint *blueprint = qb_slides(&whole.windows) ? &window : &whole;
    const qb_problem *problems =
        blueprint->split.num_problems ? blueprint->split.problems : &blueprint->problem;
    qb_problem brief = qb_problem_for_tuning(problems);
    QB_TRY(qb_place(recipe.where, try_engine, &brief, arena, &placement));
    QB_REQUIRE(placement.device, QB_ERROR_UNAVAILABLE,
               "only a GPU has kernel shapes to tune, but these options decode on backend %s%s%s",
               placement.backend->name, placement.passed_over[0] ? " instead of " : "",
               placement.passed_over);
    for (size_t k = 0; k < qb_max(1, blueprint->split.num_problems); k++)
        QB_TRY(qb_tune_kernel(&problems[k], placement.device, placement.backend->name, report));
    return QB_OK;
}

qb_status qb_tune(const qb_model *model, const qb_options *options, qb_tuning_report *report) {
    qb_arena arena = {0};
    const qb_status status = tune(model, options, report, &arena);
    qb_arena_free(&arena);
    return status;
}
