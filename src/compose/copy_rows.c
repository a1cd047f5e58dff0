#include "compose/copy_rows.h"

#include "device/operation.h"

QB_DEFINE_OPERATION(COPY_ROWS, copy_rows, .takes_any_input = false);

/* A device's threads copy short pieces side by side, and the host's copy long ones in turn. */
static const size_t PIECE_BYTES[QB_SPACES] = {[QB_ON_HOST] = 16384, [QB_ON_DEVICE] = 16};

enum { BYTES_AT_ONCE = 4 << 20, ITEM_COST_IN_BYTES = 64 };

qb_status qb_copy_rows(const qb_batch *batch, const qb_row_copy *copy) {
    const qb_rows from = copy->from_rows, to = copy->to_rows;
    const size_t piece_bytes = PIECE_BYTES[batch->space];
    /* A user's array on a device may start anywhere. */
    const uint64_t bounds = copy->from.device | copy->to.device | from.row_bytes | from.at |
                            to.row_bytes | to.at | copy->run_bytes;
    const qb_copy_rows_numbers numbers = {from,
                                          to,
                                          copy->list_start,
                                          copy->run_bytes,
                                          piece_bytes,
                                          qb_divide_up(copy->run_bytes, piece_bytes),
                                          copy->xors,
                                          bounds % 8 == 0   ? 8
                                          : bounds % 4 == 0 ? 4
                                                            : 1};
    const qb_operation_call copying = {
        &COPY_ROWS,
        copy->count * numbers.pieces,
        &numbers,
        {[QB_BUFFER_TABLES] = copy->list,
         [QB_BUFFER_INPUT] = copy->from,
         [QB_BUFFER_OUTPUT] = copy->to},
        .variant = numbers.xors ? 0 : numbers.unit_bytes + (u32)(16 * from.listed + 32 * to.listed),
        .grain = BYTES_AT_ONCE / (ITEM_COST_IN_BYTES + qb_min(copy->run_bytes, piece_bytes))};
    return qb_run_operation(batch->queue, batch->space, &copying);
}
