/* Starts the shots' states: puts each shot's syndrome in the order of its rounds, and clears the
 * rest. An item is a word of a state. device/operation.h explains operations and their buffers.
 *
 *   tables  the timeline's detectors, each or'ed with QB_INVERTED_EVENT if the model's offset has
 * it input   the shots' events output  the states */
#ifndef QB_WINDOW_LINE_UP_OPERATION_H
#define QB_WINDOW_LINE_UP_OPERATION_H

#include "device/kernels/buffers.h"

#define QB_INVERTED_EVENT 0x80000000U

typedef struct qb_line_up_numbers {
    u32 num_detectors, state_words;
} qb_line_up_numbers;

INLINE void qb_line_up_item(const qb_line_up_numbers *numbers, qb_buffers buffers, u64 item) {
    const u64 shot = item / numbers->state_words, first = 32 * (item - shot * numbers->state_words);
    GLOBAL const u8 *events = buffers.input + shot * ((numbers->num_detectors + 7) / 8);
    u32 bits = 0;
    for (u32 k = 0; k < 32 && first + k < numbers->num_detectors; k++) {
        const u32 entry = ((GLOBAL const u32 *)buffers.tables)[first + k];
        const u32 detector = entry % QB_INVERTED_EVENT;
        bits |= ((events[detector / 8] >> detector % 8 & 1) ^ entry / QB_INVERTED_EVENT) << k;
    }
    ((GLOBAL u32 *)buffers.output)[item] = bits;
}

#endif
