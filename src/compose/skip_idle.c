#include "compose/skip_idle.h"

#include "model/compact.h"

typedef struct skipping {
    qb_stage stage;
    qb_stage *inner;
} skipping;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    qb_stage *inner = ((skipping *)stage)->inner;
    const size_t bytes = qb_event_bytes(inner->model);
    qb_batch compact = *batch;
    compact.events = (qb_array){0};
    QB_TRY(qb_queue_take(batch->queue, QB_ON_HOST, batch->num_shots * bytes, &compact.events));
    for (size_t shot = 0; shot < batch->num_shots; shot++) {
        QB_TRY(qb_poll());
        qb_compact_events(stage->model, qb_batch_events(batch, stage->model, shot),
                          (uint8_t *)compact.events.host + shot * bytes);
    }
    return qb_stage_decode(inner, &compact);
}

qb_status qb_skip_idle_detectors(const qb_model *model, qb_stage *inner, qb_arena *arena,
                                 qb_stage **stage) {
    skipping *self;
    QB_TAKE(arena, self, 1);
    *self = (skipping){*inner, inner};
    self->stage.decode = decode;
    self->stage.model = model;
    self->stage.takes_device_batches = false;
    *stage = &self->stage;
    return QB_OK;
}
