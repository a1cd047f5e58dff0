#include "compose/subset.h"

#include "compose/copy_rows.h"
#include "compose/select_operation.h"
#include "device/operation.h"

QB_DEFINE_OPERATION(SELECT, select, .in_any_order = 1 << QB_BUFFER_OUTPUT, .takes_any_input = true);

qb_status qb_select_zeros(const qb_batch *batch, qb_array rows, size_t at, qb_subset *found) {
    qb_queue *queue = batch->queue;
    qb_array count = {0};
    *found = (qb_subset){0};
    QB_TRY(qb_queue_take(queue, batch->space, batch->num_shots * sizeof(u32), &found->list));
    QB_TRY(qb_queue_take(queue, batch->space, sizeof(u32), &count));
    QB_TRY(qb_queue_zero(queue, batch->space, count));
    const qb_operation_call selection = {
        &SELECT,
        batch->num_shots,
        &(qb_select_numbers){rows.bytes / sizeof(u32) / batch->num_shots, at, queue->rehearses},
        {[QB_BUFFER_INPUT] = rows, [QB_BUFFER_OUTPUT] = found->list, [QB_BUFFER_COUNTERS] = count}};
    QB_TRY(qb_run_operation(queue, batch->space, &selection));
    QB_TRY(qb_queue_fetch(queue, batch->space, &count));
    found->count = *(const u32 *)count.host;
    return QB_OK;
}

qb_status qb_gather(const qb_batch *whole, qb_array from, qb_subset subset, qb_array to) {
    const size_t row_bytes = from.bytes / whole->num_shots;
    return qb_copy_rows(whole, &(qb_row_copy){from,
                                              {row_bytes, .listed = true},
                                              to,
                                              {row_bytes},
                                              subset.count,
                                              row_bytes,
                                              .list = subset.list,
                                              .list_start = subset.start});
}

qb_status qb_scatter_records(const qb_batch *part, qb_subset subset, size_t first_word,
                             const qb_batch *whole) {
    const size_t at = first_word * sizeof(u32), row_bytes = qb_record_bytes(whole->layout);
    return qb_copy_rows(whole, &(qb_row_copy){part->records,
                                              {qb_record_bytes(part->layout), at},
                                              whole->records,
                                              {row_bytes, at, .listed = true},
                                              subset.count,
                                              row_bytes - at,
                                              .list = subset.list,
                                              .list_start = subset.start});
}

qb_status qb_drop_posteriors(const qb_batch *from, const qb_batch *to) {
    const size_t row_bytes = qb_record_bytes(to->layout);
    return qb_copy_rows(to, &(qb_row_copy){from->records,
                                           {qb_record_bytes(from->layout)},
                                           to->records,
                                           {row_bytes},
                                           to->num_shots,
                                           row_bytes});
}
