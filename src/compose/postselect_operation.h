/* Discards each shot in which a post-selected detector fired, and empties its syndrome so that it
 * takes no time to decode. An item is a shot. device/operation.h explains operations and their
 * buffers.
 *
 *   tables    the packed mask of the detectors, and then the model's packed offset of them
 *   output    the detection events
 *   counters  the verdicts, which start at 0 */
#ifndef QB_COMPOSE_POSTSELECT_OPERATION_H
#define QB_COMPOSE_POSTSELECT_OPERATION_H

#include "compose/verdict.h"
#include "device/kernels/buffers.h"

typedef struct qb_postselect_numbers {
    u64 row_bytes;
} qb_postselect_numbers;

INLINE void qb_postselect_item(const qb_postselect_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL u8 *events = buffers.output + shot * numbers->row_bytes;
    u32 fired = 0;
    for (u64 k = 0; k < numbers->row_bytes; k++)
        fired |= events[k] & buffers.tables[k];
    if (!fired)
        return;
    buffers.counters[shot] = QB_VERDICT_DISCARDED;
    for (u64 k = 0; k < numbers->row_bytes; k++)
        events[k] = buffers.tables[numbers->row_bytes + k];
}

#endif
