/* Adds up verdicts. An item is a shot. device/operation.h explains operations and their buffers.
 *
 *   input     the verdicts
 *   output    a list of the shots that failed, in any order
 *   counters  those below, which start at 0 */
#ifndef QB_COMPOSE_COUNT_OPERATION_H
#define QB_COMPOSE_COUNT_OPERATION_H

#include "compose/verdict.h"
#include "device/kernels/buffers.h"

enum {
    QB_COUNT_FAILURES,
    QB_COUNT_UNCONVERGED,
    QB_COUNT_UNCONVERGED_FAILURES,
    QB_COUNT_DISCARDS,
    /* These two have a counter for each bin of the gap. */
    QB_COUNT_GAP_SHOTS,
    QB_COUNT_GAP_FAILURES = QB_COUNT_GAP_SHOTS + QB_VERDICT_BINS,
    QB_COUNTS = QB_COUNT_GAP_FAILURES + QB_VERDICT_BINS
};

typedef struct qb_count_numbers {
    u64 bins_gaps;
} qb_count_numbers;

INLINE void qb_count_item(const qb_count_numbers *numbers, qb_buffers buffers, u64 shot) {
    const u32 verdict = ((GLOBAL const u32 *)buffers.input)[shot];
    const u32 failed = (verdict & QB_VERDICT_FAILED) != 0;
    const u32 bin = (verdict >> QB_VERDICT_BIN_SHIFT) % QB_VERDICT_BINS;
    if (verdict & QB_VERDICT_DISCARDED) {
        global_add(buffers.counters + QB_COUNT_DISCARDS, 1U);
        return;
    }
    if (failed)
        ((GLOBAL u32 *)buffers.output)[global_add(buffers.counters + QB_COUNT_FAILURES, 1U)] =
            (u32)shot;
    if (verdict & QB_VERDICT_UNCONVERGED) {
        global_add(buffers.counters + QB_COUNT_UNCONVERGED, 1U);
        global_add(buffers.counters + QB_COUNT_UNCONVERGED_FAILURES, failed);
    }
    if (numbers->bins_gaps) {
        global_add(buffers.counters + QB_COUNT_GAP_SHOTS + bin, 1U);
        global_add(buffers.counters + QB_COUNT_GAP_FAILURES + bin, failed);
    }
}

#endif
