#include "correlated/pass.h"

#include "compose/copy_rows.h"
#include "compose/float_priors.h"
#include "correlated/half_events_operation.h"
#include "correlated/paired_priors_operation.h"
#include "correlated/unpaired_priors_operation.h"
#include "device/operation.h"
#include "stage/prior_rows.h"

QB_DEFINE_OPERATION(HALF_EVENTS, half_events, .takes_any_input = false);
QB_DEFINE_OPERATION(UNPAIRED_PRIORS, unpaired_priors, .takes_any_input = false);
QB_DEFINE_OPERATION(PAIRED_PRIORS, paired_priors, .takes_any_input = false);

enum { ITEMS_AT_ONCE = 1 << 16, SHOTS_AT_ONCE = 256 };

/* The items that share a shot's pairs. */
static const u32 WIDTHS[QB_SPACES] = {[QB_ON_HOST] = 1, [QB_ON_DEVICE] = 32};

static qb_status write_unpaired(const qb_split_batch *batch, const qb_pass *pass, qb_subset shots,
                                const qb_batch *part) {
    const size_t row_bytes = sizeof(u32) * part->prior_layout.words;
    /* Shots that have the model's priors all get the same row. */
    const bool is_shared = !batch->layout.prior_words;
    qb_array rows = part->priors;
    if (is_shared)
        QB_TRY(qb_queue_take(part->queue, part->space, row_bytes, &rows));
    const qb_operation_call call = {
        &UNPAIRED_PRIORS,
        (is_shared ? 1 : shots.count) * pass->stage->model->num_variables,
        &(qb_unpaired_priors_numbers){pass->conditions, pass->side, (u32)shots.start,
                                      part->prior_layout.words, batch->layout.prior_words},
        {batch->tables, {0}, rows, shots.list, {0}, batch->whole->priors},
        .variant = is_shared,
        .grain = ITEMS_AT_ONCE};
    QB_TRY(qb_run_operation(part->queue, part->space, &call));
    if (!is_shared)
        return QB_OK;
    return qb_copy_rows(
        part, &(qb_row_copy){rows, {0}, part->priors, {row_bytes}, shots.count, row_bytes});
}

static qb_status write_priors(const qb_split_batch *batch, const qb_pass *pass, qb_subset shots,
                              qb_batch *part) {
    const u32 variables = (u32)pass->stage->model->num_variables, width = WIDTHS[part->space];
    const qb_precision precision = pass->stage->precision;
    part->prior_layout = qb_prior_layout_for(variables, precision);
    QB_TRY(qb_batch_take_priors(part));
    QB_TRY(write_unpaired(batch, pass, shots, part));
    const qb_operation_call pairing = {
        &PAIRED_PRIORS,
        pass->other_at ? shots.count * width : 0,
        &(qb_paired_priors_numbers){pass->conditions, !pass->side, (u32)shots.start,
                                    part->prior_layout.words, batch->layout.prior_words, width,
                                    batch->layout.words,
                                    pass->other_at + batch->layout.variables_at},
        {batch->tables, batch->states, part->priors, shots.list, {0}, batch->whole->priors},
        .variant = !batch->layout.prior_words,
        .grain = SHOTS_AT_ONCE};
    QB_TRY(qb_run_operation(part->queue, part->space, &pairing));
    return qb_complete_float_priors(part, pass->stage);
}

qb_status qb_run_pass(const qb_split_batch *batch, const qb_pass *pass, qb_subset shots,
                      qb_batch *part) {
    const qb_batch *whole = batch->whole;
    *part = (qb_batch){whole->queue, whole->space, shots.count,
                       .layout = qb_stage_layout(pass->stage, true, whole->layout.posteriors_at)};
    QB_TRY(qb_batch_take_arrays(part, pass->stage->model));
    const qb_operation_call gathering = {&HALF_EVENTS,
                                         part->events.bytes,
                                         &(qb_half_events_numbers){pass->side, (u32)shots.start},
                                         {batch->tables, whole->events, part->events, shots.list},
                                         .grain = ITEMS_AT_ONCE};
    QB_TRY(qb_run_operation(part->queue, part->space, &gathering));
    if (pass->takes_priors)
        QB_TRY(write_priors(batch, pass, shots, part));
    return qb_stage_decode(pass->stage, part);
}

qb_status qb_keep_records(const qb_split_batch *batch, const qb_batch *part, qb_subset shots,
                          u32 at) {
    const size_t record_bytes = qb_record_bytes(part->layout);
    const qb_rows states = {sizeof(u32) * batch->layout.words, sizeof(u32) * at, .listed = true};
    return qb_copy_rows(part, &(qb_row_copy){part->records,
                                             {record_bytes},
                                             batch->states,
                                             states,
                                             shots.count,
                                             record_bytes,
                                             .list = shots.list,
                                             .list_start = shots.start});
}
