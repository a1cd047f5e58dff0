/* Lists the shots in whose row a certain word is 0. An item is a shot. device/operation.h explains
 * operations and their buffers.
 *
 *   input     a row of words for each shot
 *   output    the list of the shots' indices, in any order
 *   counters  the list's length, which starts at 0 */
#ifndef QB_COMPOSE_SELECT_OPERATION_H
#define QB_COMPOSE_SELECT_OPERATION_H

#include "device/kernels/buffers.h"

typedef struct qb_select_numbers {
    u64 row_words, at;
    u64 lists_all; /* In a rehearsal, every shot takes every path. */
} qb_select_numbers;

INLINE void qb_select_item(const qb_select_numbers *numbers, qb_buffers buffers, u64 shot) {
    if (numbers->lists_all ||
        !((GLOBAL const u32 *)buffers.input)[shot * numbers->row_words + numbers->at])
        ((GLOBAL u32 *)buffers.output)[global_add(buffers.counters, 1U)] = (u32)shot;
}

#endif
