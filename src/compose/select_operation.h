/* Lists the shots that a stage left unsolved. An item is a shot. device/operation.h explains
 * operations and their buffers.
 *
 *   input     the records
 *   output    the list of the shots' indices, in any order
 *   counters  the list's length, which starts at 0 */
#ifndef QB_COMPOSE_SELECT_OPERATION_H
#define QB_COMPOSE_SELECT_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/record.h"

typedef struct qb_select_numbers {
    u64 record_words;
} qb_select_numbers;

INLINE void qb_select_item(const qb_select_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const u32 *record = (GLOBAL const u32 *)buffers.input + shot * numbers->record_words;
    if (!record[QB_RECORD_CONVERGED])
        ((GLOBAL u32 *)buffers.output)[global_add(buffers.counters, 1U)] = (u32)shot;
}

#endif
