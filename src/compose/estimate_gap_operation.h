/* Lowers each solved shot's gap to an estimate from its effort and weight, if that is less. An item
 * is a shot. device/operation.h explains operations and their buffers.
 *
 *   output  the records */
#ifndef QB_COMPOSE_ESTIMATE_GAP_OPERATION_H
#define QB_COMPOSE_ESTIMATE_GAP_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/record.h"

enum {
    /* A shot with no events gets the weight of this many faults, as in a code of that distance. */
    QB_SUREST_GAP_IN_FAULTS = 3,
    /* The estimate is half of that once a shot's iterations times its faults reach 2 to this. */
    QB_HALVING_BITS = 10,
    QB_LOG_FRACTION_BITS = 8,
};

typedef struct qb_estimate_gap_numbers {
    u32 record_words;
    u32 fault_weight; /* The mean weight of the model's faults. */
} qb_estimate_gap_numbers;

/* log2(1 + amount / unit), with QB_LOG_FRACTION_BITS, as a straight line between powers of two. */
INLINE u32 qb_rough_log(u64 amount, u32 unit) {
    u64 value = ((amount + unit) << QB_LOG_FRACTION_BITS) / unit;
    u32 whole = 0;
    for (; value >> (QB_LOG_FRACTION_BITS + 1); value >>= 1)
        whole++;
    return (whole << QB_LOG_FRACTION_BITS) + (u32)value - (1U << QB_LOG_FRACTION_BITS);
}

INLINE void qb_estimate_gap_item(const qb_estimate_gap_numbers *numbers, qb_buffers buffers,
                                 u64 shot) {
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->record_words;
    if (!record[QB_RECORD_SOLUTIONS])
        return;
    const u64 halving = QB_HALVING_BITS << QB_LOG_FRACTION_BITS;
    const u32 difficulty = qb_rough_log(record[QB_RECORD_ITERATIONS], record[QB_RECORD_SOLUTIONS]) +
                           qb_rough_log(qb_record_weight(record), numbers->fault_weight);
    const u64 estimate =
        (u64)numbers->fault_weight * QB_SUREST_GAP_IN_FAULTS * halving / (halving + difficulty);
    if (estimate < record[QB_RECORD_GAP])
        record[QB_RECORD_GAP] = (u32)estimate;
}

#endif
