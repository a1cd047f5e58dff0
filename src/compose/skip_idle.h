/* Lets a stage for a model's compact form (model/compact.h) decode the user's shots. */
#ifndef QB_COMPOSE_SKIP_IDLE_H
#define QB_COMPOSE_SKIP_IDLE_H

#include "stage/stage.h"

/* The model has a compact form, which is the model of `inner`. */
qb_status qb_skip_idle_detectors(const qb_model *model, qb_stage *inner, qb_device *device,
                                 qb_arena *arena, qb_stage **stage);

#endif
