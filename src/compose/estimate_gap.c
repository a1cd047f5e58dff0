#include "compose/estimate_gap.h"

#include "compose/estimate_gap_operation.h"
#include "device/operation.h"

#include <math.h>

QB_DEFINE_OPERATION(ESTIMATE_GAP, estimate_gap, .takes_any_input = false);

enum { SHOTS_AT_ONCE = 1 << 14 };

typedef struct estimator {
    qb_stage stage;
    qb_stage *inner;
    u32 fault_weight;
} estimator;

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const estimator *self = (estimator *)stage;
    QB_TRY(qb_stage_decode(self->inner, batch));
    const qb_operation_call call = {
        &ESTIMATE_GAP,
        batch->needs_prediction_only ? 0 : batch->num_shots,
        &(qb_estimate_gap_numbers){batch->layout.words, self->fault_weight},
        {[QB_BUFFER_OUTPUT] = batch->records},
        .grain = SHOTS_AT_ONCE};
    return qb_run_operation(batch->queue, batch->space, &call);
}

/* Each variable counts in proportion to its odds. The mean is kept at 1 or more, so that a few
 * errors near p = 1/2 leave room for the gaps of the rest. */
static u32 mean_fault_weight(const qb_model *model) {
    double odds = 0, weighted = 0;
    for (size_t v = 0; v < model->num_variables; v++) {
        odds += exp(-model->llrs[v]);
        weighted += exp(-model->llrs[v]) * model->llrs[v];
    }
    return (u32)lround(fmax(odds > 0 ? weighted / odds : 0, 1) * QB_WEIGHT_UNITS);
}

qb_status qb_estimate_gaps(qb_stage *inner, qb_arena *arena, qb_stage **stage) {
    estimator *self;
    QB_TAKE(arena, self, 1);
    *self = (estimator){*inner, inner, mean_fault_weight(inner->model)};
    self->stage.decode = decode;
    *stage = &self->stage;
    return QB_OK;
}
