/* A blueprint is what a recipe comes to for one model, before a back end is chosen. */
#ifndef QB_API_BLUEPRINT_H
#define QB_API_BLUEPRINT_H

#include "api/correlated_stages.h"
#include "api/window_plan.h"

typedef struct qb_blueprint {
    /* The model that the stages are for. For shots with their own priors, that is a copy of the
     * user's which has every error. */
    const qb_model *model;
    qb_recipe recipe;   /* With preset auto's choices made, unless windows slide over the model. */
    qb_problem problem; /* That of Relay-BP on the whole model. */
    qb_split_problem split;
    qb_window_plan windows;
    const qb_recipe *given; /* The recipe before auto's choices, from which windows start. */
} qb_blueprint;

/* The blueprint must not move, and lasts as long as the arena, the model and the recipe. */
qb_status qb_blueprint_init(qb_blueprint *blueprint, const qb_model *model, const qb_recipe *recipe,
                            bool has_shot_priors, qb_arena *arena);

/* The same for the model of one of `whole`'s windows. */
qb_status qb_window_blueprint_init(qb_blueprint *blueprint, const qb_model *model,
                                   const qb_blueprint *whole, qb_arena *arena);

#endif
