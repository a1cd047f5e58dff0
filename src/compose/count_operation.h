/* Compares predictions with the true observable flips. An item is a shot. device/operation.h
 * explains operations and their buffers.
 *
 *   tables    hold the model's packed offset of the observables
 *   input     the records
 *   output    a list of the shots that failed, in any order
 *   counters  those below, which start at 0
 *   extra     a packed row of true observable flips for each shot */
#ifndef QB_COMPOSE_COUNT_OPERATION_H
#define QB_COMPOSE_COUNT_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/record.h"

enum { QB_COUNT_FAILURES, QB_COUNT_UNCONVERGED, QB_COUNT_UNCONVERGED_FAILURES, QB_COUNTS };

typedef struct qb_count_numbers {
    u64 record_words, row_bytes, offset_at;
} qb_count_numbers;

INLINE void qb_count_item(const qb_count_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const u32 *record = (GLOBAL const u32 *)buffers.input + shot * numbers->record_words;
    GLOBAL const u8 *flips = (GLOBAL const u8 *)(record + QB_RECORD_OBSERVABLES);
    u32 wrong = 0;
    for (u64 k = 0; k < numbers->row_bytes; k++)
        wrong |= flips[k] ^ buffers.tables[numbers->offset_at + k] ^
                 buffers.extra[shot * numbers->row_bytes + k];
    if (wrong)
        ((GLOBAL u32 *)buffers.output)[global_add(buffers.counters + QB_COUNT_FAILURES, 1U)] =
            (u32)shot;
    if (!record[QB_RECORD_CONVERGED]) {
        global_add(buffers.counters + QB_COUNT_UNCONVERGED, 1U);
        global_add(buffers.counters + QB_COUNT_UNCONVERGED_FAILURES, (u32)(wrong != 0));
    }
}

#endif
