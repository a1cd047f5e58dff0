/* Joins the stages that a recipe calls for. A new way of decoding is put to use here. */
#ifndef QB_API_STAGES_H
#define QB_API_STAGES_H

#include "api/recipe.h"
#include "stage/pipeline.h"

typedef struct qb_stages {
    qb_placement placement;
    qb_pipeline *pipeline;
    qb_stage *whole; /* The stage that the user's shots are given to. */
    const char *hardware, *kernel_shape;
} qb_stages;

/* The stages live in the arena, and the model must outlive them. */
qb_status qb_stages_init(qb_stages *stages, const qb_model *model, const qb_recipe *recipe,
                         qb_arena *arena);

#endif
