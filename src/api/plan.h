/* A plan is what a recipe comes to for one model, before a back end is chosen. */
#ifndef QB_API_PLAN_H
#define QB_API_PLAN_H

#include "api/correlated_stages.h"

typedef struct qb_plan {
    /* The model that the stages are for. For shots with their own priors, that is a copy of the
     * user's which has every error. */
    const qb_model *model;
    qb_recipe recipe;   /* With preset auto's choices made. */
    qb_problem problem; /* That of Relay-BP on the whole model. */
    qb_split_problem split;
} qb_plan;

/* The plan must not move, and lasts as long as the arena and the model. */
qb_status qb_plan_init(qb_plan *plan, const qb_model *model, const qb_recipe *recipe,
                       bool has_shot_priors, qb_arena *arena);

#endif
