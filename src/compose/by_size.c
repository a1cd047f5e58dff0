#include "compose/by_size.h"

typedef struct choice {
    qb_stage stage;
    size_t few;
    qb_stage *for_few, *for_many;
} choice;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const choice *self = (choice *)stage;
    if (batch->num_shots <= self->few)
        return qb_stage_decode(self->for_few, batch);
    if (batch->queue->rehearses && self->few) {
        qb_batch first = *batch;
        first.num_shots = self->few;
        first.events.bytes = batch->events.bytes / batch->num_shots * self->few;
        first.records.bytes = batch->records.bytes / batch->num_shots * self->few;
        first.priors.bytes = batch->priors.bytes / batch->num_shots * self->few;
        QB_TRY(qb_stage_decode(self->for_few, &first));
    }
    return qb_stage_decode(self->for_many, batch);
}

qb_status qb_choose_by_size(size_t few, qb_stage *for_few, qb_stage *for_many, qb_arena *arena,
                            qb_stage **stage) {
    choice *self;
    QB_TAKE(arena, self, 1);
    *self = (choice){*for_many, few, for_few, for_many};
    self->stage.decode = decode;
    *stage = &self->stage;
    return QB_OK;
}
