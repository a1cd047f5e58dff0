/* A blueprint is what a recipe comes to for one model, before a back end is chosen. */
#ifndef QB_API_BLUEPRINT_H
#define QB_API_BLUEPRINT_H

#include "api/correlated_stages.h"

typedef struct qb_blueprint {
    /* The model that the stages are for. For shots with their own priors, that is a copy of the
     * user's which has every error. */
    const qb_model *model;
    qb_recipe recipe;   /* With preset auto's choices made. */
    qb_problem problem; /* That of Relay-BP on the whole model. */
    qb_split_problem split;
} qb_blueprint;

/* The blueprint must not move, and lasts as long as the arena and the model. */
qb_status qb_blueprint_init(qb_blueprint *blueprint, const qb_model *model, const qb_recipe *recipe,
                            bool has_shot_priors, qb_arena *arena);

#endif
