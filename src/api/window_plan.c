#include "api/window_plan.h"

#include "api/auto_windows.h"
#include "model/compact.h"

qb_status qb_plan_windows(const qb_model *model, const qb_recipe *recipe, qb_arena *arena,
                          qb_window_plan *plan) {
    const qb_window_settings *given = &recipe->windows;
    const qb_model *graph = qb_graph_of(model);
    /* If some errors can happen only under a herald, a window may commit errors that the later
     * rounds' heralds leave no way to complete. */
    const bool hangs_on_heralds = model->num_heralded && qb_has_nearly_impossible_errors(graph);
    const bool auto_chooses =
        recipe->automatic.version && !given->is_window_given && !hangs_on_heralds;
    size_t window = given->window, commit = given->commit;
    *plan = (qb_window_plan){0};
    if (!window && !auto_chooses)
        return QB_OK;
    qb_rounds rounds;
    QB_TRY(qb_find_rounds(model, given->hints, arena, &rounds));
    if (auto_chooses)
        QB_TRY(qb_choose_window(graph, rounds, &window));
    if (!window)
        return QB_OK;
    if (!commit)
        commit = qb_max(1, window - qb_min(window, qb_max(rounds.reach, qb_divide_up(window, 3))));
    /* A committed variable must lie wholly within its window. */
    QB_REQUIRE(window - commit >= rounds.reach || window >= rounds.count, QB_ERROR_INVALID,
               "an error of this model reaches %zu round%s past its first, so window (%zu) must "
               "exceed commit (%zu) by at least that",
               rounds.reach, rounds.reach == 1 ? "" : "s", window, commit);
    if (window - commit < rounds.reach)
        return QB_OK;
    plan->window = window;
    plan->commit = commit;
    return qb_timeline_init(&plan->timeline, graph, rounds, window, arena);
}
