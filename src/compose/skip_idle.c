#include "compose/skip_idle.h"

#include "compose/compact_events_operation.h"
#include "device/operation.h"
#include "model/compact.h"

QB_DEFINE_OPERATION(COMPACT_EVENTS, compact_events, .takes_any_input = true);

enum { BYTES_AT_ONCE = 1 << 20 };

typedef struct skipping {
    qb_stage stage;
    qb_stage *inner;
    qb_array tables;
    qb_compact_events_numbers numbers;
} skipping;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const skipping *self = (skipping *)stage;
    const size_t bytes = qb_event_bytes(self->inner->model);
    qb_batch compact = *batch;
    compact.events = (qb_array){0};
    QB_TRY(qb_queue_take(batch->queue, batch->space, batch->num_shots * bytes, &compact.events));
    const qb_operation_call compacting = {
        &COMPACT_EVENTS,
        compact.events.bytes,
        &self->numbers,
        {self->tables, batch->events, compact.events},
        .grain = bytes * qb_divide_up(BYTES_AT_ONCE, qb_event_bytes(stage->model))};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &compacting));
    return qb_stage_decode(self->inner, &compact);
}

qb_status qb_skip_idle_detectors(const qb_model *model, qb_stage *inner, qb_device *device,
                                 qb_arena *arena, qb_stage **stage) {
    const qb_compact_model *compact = model->compact;
    const size_t kept = compact->model.num_detectors - 1, list_bytes = kept * sizeof(u32);
    skipping *self;
    char *tables;
    QB_TAKE(arena, self, 1);
    QB_TAKE(arena, tables, list_bytes + qb_event_bytes(model));
    memcpy(tables, compact->detectors, list_bytes);
    memcpy(tables + list_bytes, compact->is_used, qb_event_bytes(model));
    *self = (skipping){*inner,
                       inner,
                       {tables, 0, list_bytes + qb_event_bytes(model)},
                       {(u32)model->num_detectors, (u32)kept, compact->has_idle}};
    self->stage.decode = decode;
    self->stage.model = model;
    *stage = &self->stage;
    return qb_device_share(device, "the model's detectors", &self->tables);
}
