#include "relay/engine.h"

typedef struct relay_stage {
    qb_stage stage;
    qb_relay_engine *engine;
    const qb_problem *problem;
} relay_stage;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const relay_stage *self = (relay_stage *)stage;
    return self->engine->decode(self->engine, self->problem, batch);
}

qb_status qb_relay_stage(qb_relay_engine *engine, const qb_problem *problem, qb_arena *arena,
                         qb_stage **stage) {
    relay_stage *self;
    QB_TAKE(arena, self, 1);
    *self = (relay_stage){{.decode = decode,
                           .model = problem->model,
                           .precision = problem->settings.precision,
                           .steps_per_unit = problem->steps_per_unit,
                           .takes_device_batches = engine->takes_device_batches,
                           .chunking = engine->chunking},
                          engine,
                          problem};
    *stage = &self->stage;
    return QB_OK;
}
