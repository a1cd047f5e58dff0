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
    u32 fault_weight;       /* For estimating. */
    qb_doubt_numbers trust; /* For doubting. */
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
    return run_on_records(
        &ESTIMATE_GAP, &(qb_estimate_gap_numbers){batch->layout.words, self->fault_weight}, batch);
}

static qb_status decode_and_doubt(qb_stage *stage, const qb_batch *batch) {
    const gap_stage *self = (gap_stage *)stage;
    QB_TRY(qb_stage_decode(self->inner, batch));
    qb_doubt_numbers numbers = self->trust;
    numbers.record_words = batch->layout.words;
    return run_on_records(&DOUBT, &numbers, batch);
}

static u32 in_units(double nats) {
    return (u32)lround(nats * QB_WEIGHT_UNITS);
}

static qb_status wrap(gap_stage wrapper, qb_arena *arena, qb_stage **stage) {
    gap_stage *self;
    QB_TAKE(arena, self, 1);
    *self = wrapper;
    self->stage = *wrapper.inner;
    *stage = &self->stage;
    return QB_OK;
}

/* The weight is kept at 1 or more, so that a few errors near p = 1/2 leave room for the gaps of the
 * rest. */
qb_status qb_estimate_gaps(qb_stage *inner, double fault_weight, qb_arena *arena,
                           qb_stage **stage) {
    const u32 weight = in_units(fmax(fault_weight, 1));
    QB_TRY(wrap((gap_stage){.inner = inner, .fault_weight = weight}, arena, stage));
    (*stage)->decode = decode_and_estimate;
    return QB_OK;
}

qb_status qb_raise_doubts(qb_stage *inner, qb_trust trust, qb_arena *arena, qb_stage **stage) {
    const u64 most_weight = trust.most_weight > 0 ? in_units(trust.most_weight) : UINT64_MAX;
    const qb_doubt_numbers numbers = {most_weight, .least_gap = in_units(trust.least_gap)};
    QB_TRY(wrap((gap_stage){.inner = inner, .trust = numbers}, arena, stage));
    (*stage)->decode = decode_and_doubt;
    return QB_OK;
}
