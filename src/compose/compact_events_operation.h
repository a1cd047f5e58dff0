/* Turns shots' detection events into those of a model's compact form (model/compact.h). An item is
 * one byte of the result. device/operation.h explains operations and their buffers.
 *
 *   tables  the compact form's `detectors`, and then its `is_used`
 *   input   the user's events
 *   output  the compact events */
#ifndef QB_COMPOSE_COMPACT_EVENTS_OPERATION_H
#define QB_COMPOSE_COMPACT_EVENTS_OPERATION_H

#include "device/kernels/buffers.h"

typedef struct qb_compact_events_numbers {
    u32 detectors, kept; /* The compact form has one more detector than is kept. */
    u32 has_idle;        /* 0 if all that are not kept are heralds. */
} qb_compact_events_numbers;

INLINE bool qb_any_idle_event(GLOBAL const u8 *events, GLOBAL const u8 *is_used, u32 detectors) {
    u8 idle_events = 0;
    for (u32 k = 0; k < detectors / 8; k++)
        idle_events |= events[k] & (u8)~is_used[k];
    /* The bits that pad the last byte are no detectors. */
    if (detectors % 8)
        idle_events |=
            (u8)(events[detectors / 8] & ~is_used[detectors / 8] & ((1 << detectors % 8) - 1));
    return idle_events;
}

INLINE void qb_compact_events_item(const qb_compact_events_numbers *numbers, qb_buffers buffers,
                                   u64 item) {
    GLOBAL const u32 *sources = (GLOBAL const u32 *)buffers.tables;
    const u32 kept = numbers->kept, row_bytes = kept / 8 + 1, first = 8 * (u32)(item % row_bytes);
    GLOBAL const u8 *events = buffers.input + item / row_bytes * ((numbers->detectors + 7) / 8);
    u32 byte = 0;
    for (u32 k = first; k < first + 8 && k < kept; k++)
        byte |= (events[sources[k] / 8] >> sources[k] % 8 & 1U) << k % 8;
    if (first + 8 > kept && numbers->has_idle)
        byte |=
            (u32)qb_any_idle_event(events, (GLOBAL const u8 *)(sources + kept), numbers->detectors)
            << kept % 8;
    buffers.output[item] = (u8)byte;
}

#endif
