#include "relay/stage.h"

#include "relay/race.h"

enum { REHEARSED_ITERATIONS = 2 };

typedef struct relay_stage {
    qb_stage stage;
    qb_relay_engine *engine;
    const qb_problem *problem;
} relay_stage;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const relay_stage *self = (relay_stage *)stage;
    qb_problem problem = *self->problem;
    const size_t chains = qb_chains_of(&problem);
    if (batch->queue->rehearses)
        problem = qb_problem_cut_short(&problem, chains, REHEARSED_ITERATIONS);
    return chains > 1 ? qb_race(self->engine, &problem, batch)
                      : self->engine->decode(self->engine, &problem, batch);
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
    if (qb_chains_of(problem) > 1)
        self->stage.scratch_bytes_per_shot =
            qb_chains_of(problem) * qb_record_bytes(qb_stage_layout(&self->stage, true, false));
    *stage = &self->stage;
    return QB_OK;
}
