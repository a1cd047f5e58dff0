/* Copies a run of bytes from each of some rows of one array into rows of another. An item is one
 * piece of one row's run. device/operation.h explains operations and their buffers.
 *
 *   tables  a list of row numbers, if either side is `listed`
 *   input   the source
 *   output  the destination */
#ifndef QB_COMPOSE_COPY_ROWS_OPERATION_H
#define QB_COMPOSE_COPY_ROWS_OPERATION_H

#include "device/kernels/buffers.h"

/* Where the runs are on one side of a copy. */
typedef struct qb_rows {
    u64 row_bytes; /* If this is 0, the one row of the source goes to every row. */
    u64 at;        /* The run's first byte in each row. */
    u64 listed;    /* If set, the copy's k-th row is the list's k-th, and otherwise row k. */
} qb_rows;

typedef struct qb_copy_rows_numbers {
    qb_rows from, to;
    u64 list_start; /* The entries of the list before this one are skipped. */
    u64 run_bytes;
    u64 piece_bytes, pieces; /* Each row's run is cut into this many pieces. */
    u32 xors;                /* If set, the source is XORed into the destination. */
    u32 unit_bytes;          /* 8, 4 or 1. Every run starts and ends at a multiple of it. */
} qb_copy_rows_numbers;

INLINE u64 qb_run_start(const qb_copy_rows_numbers *numbers, qb_buffers buffers, qb_rows rows,
                        u64 k) {
    GLOBAL const u32 *list = (GLOBAL const u32 *)buffers.tables;
    return (rows.listed ? list[numbers->list_start + k] : k) * rows.row_bytes + rows.at;
}

#ifdef QB_HOST
#define copy_bytes(to, from, bytes, unit_bytes) __builtin_memcpy(to, from, bytes)
#else
INLINE void copy_bytes(GLOBAL u8 *to, GLOBAL const u8 *from, u64 bytes, u32 unit_bytes) {
    for (u64 k = 0; unit_bytes == 8 && k < bytes / 8; k++)
        ((GLOBAL u64 *)to)[k] = ((GLOBAL const u64 *)from)[k];
    for (u64 k = 0; unit_bytes == 4 && k < bytes / 4; k++)
        ((GLOBAL u32 *)to)[k] = ((GLOBAL const u32 *)from)[k];
    for (u64 k = 0; unit_bytes == 1 && k < bytes; k++)
        to[k] = from[k];
}
#endif

INLINE void qb_copy_rows_item(const qb_copy_rows_numbers *numbers, qb_buffers buffers, u64 item) {
    const u64 k = item / numbers->pieces;
    const u64 first = (item - k * numbers->pieces) * numbers->piece_bytes;
    const u64 left = numbers->run_bytes - first;
    const u64 bytes = left < numbers->piece_bytes ? left : numbers->piece_bytes;
    GLOBAL const u8 *from =
        buffers.input + qb_run_start(numbers, buffers, numbers->from, k) + first;
    GLOBAL u8 *to = buffers.output + qb_run_start(numbers, buffers, numbers->to, k) + first;
    if (numbers->xors)
        for (u64 at = 0; at < bytes; at++)
            to[at] ^= from[at];
    else
        copy_bytes(to, from, bytes, numbers->unit_bytes);
}

#endif
