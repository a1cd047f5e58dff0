#include "compose/float_priors.h"

#include "compose/float_priors_operation.h"
#include "device/operation.h"

QB_DEFINE_OPERATION(FLOAT_PRIORS, float_priors, .takes_any_input = false);

enum { ITEMS_AT_ONCE = 1 << 16 };

qb_status qb_complete_float_priors(const qb_batch *batch, const qb_stage *stage) {
    const u32 variables = (u32)stage->model->num_variables;
    const qb_operation_call call = {
        &FLOAT_PRIORS,
        stage->precision == QB_FIXED ? 0 : batch->num_shots * variables,
        &(qb_float_priors_numbers){batch->prior_layout, stage->precision, variables},
        {[QB_BUFFER_OUTPUT] = batch->priors},
        .variant = stage->precision,
        .grain = ITEMS_AT_ONCE};
    return qb_run_operation(batch->queue, batch->space, &call);
}
