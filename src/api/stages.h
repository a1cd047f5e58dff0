/* Joins the stages that a recipe calls for. A new way of decoding is put to use here. */
#ifndef QB_API_STAGES_H
#define QB_API_STAGES_H

#include "api/recipe.h"
#include "priors/weigher.h"
#include "stage/pipeline.h"
#include "window/windows.h"

typedef struct qb_stages {
    const qb_model *model;
    qb_recipe recipe;
    qb_placement placement;
    qb_pipeline *pipeline;
    qb_stage *whole; /* The stage that the user's shots are given to. */
    /* For shots with their own priors. If the model has heralds, this is the whole. Otherwise it is
     * NULL until qb_stages_add_weigher has made it. */
    qb_weigher *weigher;
    qb_windows *windows; /* NULL if the decoder has none. */
    const char *hardware, *kernel_shape;
    char description[400]; /* What preset auto chose. It is empty with any other. */
    qb_arena *weigher_arena;
} qb_stages;

/* The stages live in the arena, and the model must outlive them. */
qb_status qb_stages_init(qb_stages *stages, const qb_model *model, const qb_recipe *recipe,
                         qb_arena *arena);

/* Does nothing if the stages have a weigher. */
qb_status qb_stages_add_weigher(qb_stages *stages);

#endif
