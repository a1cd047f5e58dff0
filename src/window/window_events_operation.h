/* Cuts a window's events out of the shots' residuals. An item is a byte of the output.
 * device/operation.h explains operations and their buffers.
 *
 *   input   the shots' states
 *   output  the window's events */
#ifndef QB_WINDOW_WINDOW_EVENTS_OPERATION_H
#define QB_WINDOW_WINDOW_EVENTS_OPERATION_H

#include "device/kernels/buffers.h"
#include "window/place.h"

typedef struct qb_window_events_numbers {
    qb_window_place place;
    u32 num_detectors;
} qb_window_events_numbers;

INLINE void qb_window_events_item(const qb_window_events_numbers *numbers, qb_buffers buffers,
                                  u64 item) {
    const qb_window_place place = numbers->place;
    const u32 row_bytes = (numbers->num_detectors + 7) / 8;
    const u64 shot = item / row_bytes;
    const u32 done = 8 * (u32)(item - shot * row_bytes), left = numbers->num_detectors - done;
    const u32 count = left < 8 ? left : 8, first = place.first_detector + done;
    GLOBAL const u8 *residual = buffers.input + shot * place.state_words * 4;
    const u32 low = residual[(first & place.bit_mask) / 8];
    const u32 high = residual[((first + count - 1) & place.bit_mask) / 8];
    buffers.output[item] = (u8)((high << 8 | low) >> first % 8 & ((1U << count) - 1));
}

#endif
