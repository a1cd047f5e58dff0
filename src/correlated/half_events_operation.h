/* Gathers the syndrome of one half for each listed shot. An item is one byte of the result.
 * device/operation.h explains operations and their buffers.
 *
 *   tables    those of links.h
 *   input     the whole model's events
 *   output    the half's, in the order of the list
 *   counters  the list of shots */
#ifndef QB_CORRELATED_HALF_EVENTS_OPERATION_H
#define QB_CORRELATED_HALF_EVENTS_OPERATION_H

#include "correlated/links.h"

typedef struct qb_half_events_numbers {
    u32 side, list_start;
} qb_half_events_numbers;

INLINE void qb_half_events_item(const qb_half_events_numbers *numbers, qb_buffers buffers,
                                u64 item) {
    GLOBAL const qb_split_tables *split = QB_SPLIT(buffers);
    GLOBAL const u32 *sources = QB_TABLE(split, split->halves[numbers->side].detectors_at);
    const u32 count = split->halves[numbers->side].num_detectors, row_bytes = (count + 7) / 8;
    const u32 row = (u32)item / row_bytes, first = 8 * ((u32)item - row * row_bytes);
    const u64 shot = buffers.counters[numbers->list_start + row];
    GLOBAL const u8 *events = buffers.input + shot * ((split->num_detectors + 7) / 8);
    u32 byte = 0;
    for (u32 k = first; k < first + 8 && k < count; k++) {
        const u32 detector = sources[k] % QB_INVERTED_DETECTOR;
        byte |= ((events[detector / 8] >> detector % 8 & 1U) ^ sources[k] / QB_INVERTED_DETECTOR)
                << k % 8;
    }
    buffers.output[item] = (u8)byte;
}

#endif
