/* Decides whether a decoder has windows, and of which sizes. */
#ifndef QB_API_WINDOW_PLAN_H
#define QB_API_WINDOW_PLAN_H

#include "api/recipe.h"
#include "window/windows.h"

/* The plan lasts as long as the arena and the model. */
qb_status qb_plan_windows(const qb_model *model, const qb_recipe *recipe, qb_arena *arena,
                          qb_window_plan *plan);

/* A model that fits in a last window is decoded whole, though a stream may still go on for longer.
 */
static inline bool qb_slides(const qb_window_plan *plan) {
    return plan->window && plan->timeline.rounds.count > qb_last_window_rounds(plan);
}

#endif
