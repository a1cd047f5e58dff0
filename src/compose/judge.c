#include "compose/judge.h"

#include "compose/judge_operation.h"
#include "compose/postselect_operation.h"
#include "device/operation.h"

#include <math.h>

QB_DEFINE_OPERATION(POSTSELECT, postselect, .takes_any_input = false);
QB_DEFINE_OPERATION(JUDGE, judge, .takes_any_input = true);

enum { SHOTS_AT_ONCE = 1 << 16 };

/* `mask` may be NULL. Its padding bits need no clearing, since those of a shot's rows are 0. */
static qb_status join_mask_and_offset(const uint8_t *mask, const uint8_t *offset, size_t bits,
                                      qb_arena *arena, qb_array *tables) {
    const size_t bytes = qb_bytes_for(bits);
    uint8_t *joined;
    QB_TAKE(arena, joined, 2 * bytes);
    if (mask)
        memcpy(joined, mask, bytes);
    memcpy(joined + bytes, offset, bytes);
    *tables = (qb_array){joined, 0, 2 * bytes};
    return QB_OK;
}

qb_status qb_judge_init(qb_judge *self, qb_stage *stage, qb_postselection postselection,
                        qb_arena *arena) {
    const qb_model *model = stage->model;
    const double min_gap = postselection.min_gap;
    QB_REQUIRE(model->num_observables, QB_ERROR_INVALID,
               "the model has no observables, so no prediction could fail");
    QB_REQUIRE(min_gap >= 0, QB_ERROR_INVALID, "min_gap is %g, but must be 0 or more", min_gap);
    *self = (qb_judge){stage, .least_gap = (u32)fmin(ceil(min_gap * QB_WEIGHT_UNITS), QB_NO_RIVAL),
                       .needs_gaps = min_gap > 0 || postselection.bins_gaps};
    if (postselection.detectors)
        QB_TRY(join_mask_and_offset(postselection.detectors, model->detector_offset,
                                    model->num_detectors, arena, &self->detector_tables));
    return join_mask_and_offset(postselection.observables, model->observable_offset,
                                model->num_observables, arena, &self->observable_tables);
}

qb_status qb_open_hearing(const qb_judge *judge, qb_batch *batch, qb_hearing *self) {
    const qb_model *model = judge->stage->model;
    qb_queue *queue = batch->queue;
    *self = (qb_hearing){judge, batch};
    batch->space = queue->device ? QB_ON_DEVICE : QB_ON_HOST;
    batch->needs_prediction_only = !judge->needs_gaps;
    QB_TRY(qb_batch_take_arrays(batch, model));
    QB_TRY(qb_queue_take(queue, batch->space,
                         batch->num_shots * qb_bytes_for(model->num_observables), &self->truth));
    QB_TRY(qb_queue_take(queue, batch->space, batch->num_shots * sizeof(u32), &self->verdicts));
    /* The tables differ from call to call. They travel in scratch memory, because taking and
     * freeing a device's memory would cost a short call more than its shots do. */
    QB_TRY(qb_queue_take_copy(queue, batch->space, judge->detector_tables, &self->detector_tables));
    return qb_queue_take_copy(queue, batch->space, judge->observable_tables,
                              &self->observable_tables);
}

qb_status qb_give_verdicts(const qb_hearing *self) {
    const qb_batch *batch = self->batch;
    const qb_operation_call postselecting = {
        &POSTSELECT,
        batch->num_shots,
        &(qb_postselect_numbers){self->detector_tables.bytes / 2},
        {self->detector_tables, {0}, batch->events, self->verdicts},
        .grain = SHOTS_AT_ONCE};
    const qb_operation_call judging = {
        &JUDGE,
        batch->num_shots,
        &(qb_judge_numbers){batch->layout.words, self->observable_tables.bytes / 2,
                            self->judge->least_gap},
        {self->observable_tables, batch->records, {0}, self->verdicts, self->truth},
        .grain = SHOTS_AT_ONCE};
    QB_TRY(qb_queue_zero(batch->queue, batch->space, self->verdicts));
    if (self->detector_tables.bytes)
        QB_TRY(qb_run_operation(batch->queue, batch->space, &postselecting));
    QB_TRY(qb_stage_decode(self->judge->stage, batch));
    return qb_run_operation(batch->queue, batch->space, &judging);
}
