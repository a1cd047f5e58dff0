/* Marks each shot with a small gap or a heavy solution as unconverged. An item is a shot.
 * device/operation.h explains operations and their buffers.
 *
 *   output  the records */
#ifndef QB_COMPOSE_DOUBT_OPERATION_H
#define QB_COMPOSE_DOUBT_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/record.h"

typedef struct qb_doubt_numbers {
    u64 most_weight;
    u32 record_words, least_gap;
} qb_doubt_numbers;

INLINE void qb_doubt_item(const qb_doubt_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->record_words;
    if (record[QB_RECORD_GAP] < numbers->least_gap ||
        qb_record_weight(record) > numbers->most_weight)
        record[QB_RECORD_CONVERGED] = false;
}

#endif
