#include "compose/subset.h"

#include "compose/copy_rows_operation.h"
#include "compose/select_operation.h"
#include "device/operation.h"

QB_DEFINE_OPERATION(SELECT, select, .output_in_any_order = true, .takes_any_input = true);
QB_DEFINE_OPERATION(COPY_ROWS, copy_rows, .output_in_any_order = false);

/* A device's threads copy short pieces side by side, and the host's copy long ones in turn. */
static const size_t PIECE_BYTES[QB_SPACES] = {[QB_ON_HOST] = 4096, [QB_ON_DEVICE] = 16};

qb_status qb_select_unsolved(const qb_batch *batch, qb_subset *unsolved) {
    qb_queue *queue = batch->queue;
    qb_array count = {0};
    *unsolved = (qb_subset){0};
    QB_TRY(qb_queue_take(queue, batch->space, batch->num_shots * sizeof(u32), &unsolved->list));
    QB_TRY(qb_queue_take(queue, batch->space, sizeof(u32), &count));
    QB_TRY(qb_queue_zero(queue, batch->space, count));
    const qb_operation_call selection = {&SELECT,
                                         batch->num_shots,
                                         &(qb_select_numbers){batch->layout.words},
                                         {[QB_BUFFER_INPUT] = batch->records,
                                          [QB_BUFFER_OUTPUT] = unsolved->list,
                                          [QB_BUFFER_COUNTERS] = count}};
    QB_TRY(qb_run_operation(queue, batch->space, &selection));
    QB_TRY(qb_queue_fetch(queue, batch->space, &count));
    unsolved->count = *(const u32 *)count.host;
    return QB_OK;
}

/* One side of a copy: an array of a batch, and whether the subset's list picks its rows. */
typedef struct side {
    const qb_batch *batch;
    qb_array array;
    bool listed;
} side;

/* Copies from `first_byte` to the end of the shorter of the two sides' rows. */
static qb_status copy_rows(side from, side to, qb_subset subset, size_t first_byte) {
    const qb_space space = to.batch->space;
    qb_copy_rows_numbers numbers = {{from.array.bytes / from.batch->num_shots, from.listed},
                                    {to.array.bytes / to.batch->num_shots, to.listed},
                                    subset.start,
                                    first_byte,
                                    .piece_bytes = PIECE_BYTES[space]};
    numbers.end_byte = qb_min(numbers.from.row_bytes, numbers.to.row_bytes);
    numbers.pieces = qb_divide_up(numbers.end_byte - first_byte, numbers.piece_bytes);
    const qb_operation_call copying = {&COPY_ROWS,
                                       subset.count * numbers.pieces,
                                       &numbers,
                                       {[QB_BUFFER_TABLES] = subset.list,
                                        [QB_BUFFER_INPUT] = from.array,
                                        [QB_BUFFER_OUTPUT] = to.array},
                                       .variant = 2U * from.listed + to.listed,
                                       .grain = 4096};
    return qb_run_operation(to.batch->queue, space, &copying);
}

qb_status qb_gather_events(const qb_batch *whole, qb_subset subset, const qb_batch *part) {
    return copy_rows((side){whole, whole->events, true}, (side){part, part->events}, subset, 0);
}

qb_status qb_gather_records(const qb_batch *whole, qb_subset subset, const qb_batch *part) {
    return copy_rows((side){whole, whole->records, true}, (side){part, part->records}, subset, 0);
}

qb_status qb_scatter_answers(const qb_batch *part, qb_subset subset, const qb_batch *whole) {
    return copy_rows((side){part, part->records}, (side){whole, whole->records, true}, subset,
                     QB_RECORD_ANSWER * sizeof(u32));
}

qb_status qb_drop_posteriors(const qb_batch *from, const qb_batch *to) {
    return copy_rows((side){from, from->records}, (side){to, to->records},
                     (qb_subset){.count = to->num_shots}, 0);
}
