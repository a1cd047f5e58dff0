/* Copies a run of bytes from each of some rows of one array into rows of another. An item is one
 * piece of one row. device/operation.h explains operations and their buffers.
 *
 *   tables  a list of row numbers, if either side is `listed`
 *   input   the source
 *   output  the destination */
#ifndef QB_COMPOSE_COPY_ROWS_OPERATION_H
#define QB_COMPOSE_COPY_ROWS_OPERATION_H

#include "device/kernels/buffers.h"

/* The k-th row of the copy is row k of this side or, if it is `listed`, the list's k-th. */
typedef struct qb_rows {
    u64 row_bytes, listed;
} qb_rows;

typedef struct qb_copy_rows_numbers {
    qb_rows from, to;
    u64 list_start;           /* The entries of the list before this one are skipped. */
    u64 first_byte, end_byte; /* The run, which has the same place in the rows of both sides. */
    u64 piece_bytes, pieces;  /* Each row's run is cut into this many pieces. */
} qb_copy_rows_numbers;

INLINE u64 qb_row_start(const qb_copy_rows_numbers *numbers, qb_buffers buffers, qb_rows rows,
                        u64 k) {
    GLOBAL const u32 *list = (GLOBAL const u32 *)buffers.tables;
    return (rows.listed ? list[numbers->list_start + k] : k) * rows.row_bytes;
}

INLINE void qb_copy_rows_item(const qb_copy_rows_numbers *numbers, qb_buffers buffers, u64 item) {
    const u64 k = item / numbers->pieces;
    const u64 first = numbers->first_byte + item % numbers->pieces * numbers->piece_bytes;
    const u64 left = numbers->end_byte - first;
    const u64 bytes = left < numbers->piece_bytes ? left : numbers->piece_bytes;
    GLOBAL const u8 *from =
        buffers.input + qb_row_start(numbers, buffers, numbers->from, k) + first;
    GLOBAL u8 *to = buffers.output + qb_row_start(numbers, buffers, numbers->to, k) + first;
    for (u64 at = 0; at < bytes; at++)
        to[at] = from[at];
}

#endif
