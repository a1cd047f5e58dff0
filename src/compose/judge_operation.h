/* Compares predictions with the true observable flips. An item is a shot. device/operation.h
 * explains operations and their buffers.
 *
 *   tables    the packed mask of the post-selected observables, and then the model's packed offset
 *   input     the records
 *   counters  the verdicts, which are 0 unless the shot is already discarded
 *   extra     a packed row of true observable flips for each shot */
#ifndef QB_COMPOSE_JUDGE_OPERATION_H
#define QB_COMPOSE_JUDGE_OPERATION_H

#include "compose/verdict.h"
#include "device/kernels/buffers.h"
#include "stage/record.h"

typedef struct qb_judge_numbers {
    u64 record_words, row_bytes, least_gap;
} qb_judge_numbers;

INLINE void qb_judge_item(const qb_judge_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const u32 *record = (GLOBAL const u32 *)buffers.input + shot * numbers->record_words;
    GLOBAL const u8 *flips = (GLOBAL const u8 *)(record + QB_RECORD_OBSERVABLES);
    u32 wrong = 0, discards = buffers.counters[shot] || record[QB_RECORD_GAP] < numbers->least_gap;
    for (u64 k = 0; k < numbers->row_bytes; k++) {
        const u32 mistakes = flips[k] ^ buffers.tables[numbers->row_bytes + k] ^
                             buffers.extra[shot * numbers->row_bytes + k];
        wrong |= mistakes;
        discards |= mistakes & buffers.tables[k];
    }
    const u32 bin = record[QB_RECORD_GAP] / QB_GAP_UNITS_PER_BIN;
    const u32 verdict = (bin < QB_VERDICT_BINS ? bin : QB_VERDICT_BINS - 1)
                            << QB_VERDICT_BIN_SHIFT |
                        (wrong ? QB_VERDICT_FAILED : 0) |
                        (record[QB_RECORD_CONVERGED] ? 0 : QB_VERDICT_UNCONVERGED);
    buffers.counters[shot] = discards ? QB_VERDICT_DISCARDED : verdict;
}

#endif
