#include "compose/gaps.h"

#include "compose/doubt_operation.h"
#include "compose/estimate_gap_operation.h"
#include "device/operation.h"

#include <math.h>

QB_DEFINE_OPERATION(DOUBT, doubt, .takes_any_input = false);
QB_DEFINE_OPERATION(ESTIMATE_GAP, estimate_gap, .takes_any_input = false);

enum { SHOTS_AT_ONCE = 1 << 14 };

typedef struct gap_stage {
    qb_stage stage;
    qb_stage *inner;
    u32 weight; /* That of a fault, for estimating, or the least gap that raises no doubt. */
} gap_stage;

static qb_status run_on_records(const qb_operation *operation, const void *numbers,
                                const qb_batch *batch) {
    const qb_operation_call call = {operation,
                                    batch->num_shots,
                                    numbers,
                                    {[QB_BUFFER_OUTPUT] = batch->records},
                                    .grain = SHOTS_AT_ONCE};
    return qb_run_operation(batch->queue, batch->space, &call);
}

static qb_status decode_and_estimate(qb_stage *stage, const qb_batch *batch) {
    const gap_stage *self = (gap_stage *)stage;
    QB_TRY(qb_stage_decode(self->inner, batch));
    if (batch->needs_prediction_only)
        return QB_OK;
    return run_on_records(&ESTIMATE_GAP,
                          &(qb_estimate_gap_numbers){batch->layout.words, self->weight}, batch);
}

static qb_status decode_and_doubt(qb_stage *stage, const qb_batch *batch) {
    const gap_stage *self = (gap_stage *)stage;
    QB_TRY(qb_stage_decode(self->inner, batch));
    return run_on_records(&DOUBT, &(qb_doubt_numbers){batch->layout.words, self->weight}, batch);
}

static qb_status wrap(qb_stage *inner, double nats, qb_arena *arena, qb_stage **stage) {
    gap_stage *self;
    QB_TAKE(arena, self, 1);
    *self = (gap_stage){*inner, inner, (u32)lround(nats * QB_WEIGHT_UNITS)};
    *stage = &self->stage;
    return QB_OK;
}

/* The weight is kept at 1 or more, so that a few errors near p = 1/2 leave room for the gaps of the
 * rest. */
qb_status qb_estimate_gaps(qb_stage *inner, double fault_weight, qb_arena *arena,
                           qb_stage **stage) {
    QB_TRY(wrap(inner, fmax(fault_weight, 1), arena, stage));
    (*stage)->decode = decode_and_estimate;
    return QB_OK;
}

qb_status qb_doubt_close_calls(qb_stage *inner, double least_gap, qb_arena *arena,
                               qb_stage **stage) {
    QB_TRY(wrap(inner, least_gap, arena, stage));
    (*stage)->decode = decode_and_doubt;
    return QB_OK;
}
