/* Moves each walker to its proposed list if that list fails. An item is a walker.
 * device/operation.h explains operations and their buffers.
 *
 *   input         the verdicts on the proposals
 *   counters      the walkers' lists
 *   second_input  the proposed lists */
#ifndef QB_RARE_ACCEPT_OPERATION_H
#define QB_RARE_ACCEPT_OPERATION_H

#include "compose/verdict.h"
#include "device/kernels/buffers.h"
#include "rare/fault_list.h"

typedef struct qb_accept_numbers {
    u64 list_words;
} qb_accept_numbers;

INLINE void qb_accept_item(const qb_accept_numbers *numbers, qb_buffers buffers, u64 walker) {
    GLOBAL u32 *list = buffers.counters + walker * numbers->list_words;
    GLOBAL const u32 *next =
        (GLOBAL const u32 *)buffers.second_input + walker * numbers->list_words;
    const bool fails = ((GLOBAL const u32 *)buffers.input)[walker] & QB_VERDICT_FAILED;
    const bool is_unchanged = next[QB_LIST_STEPS_TAKEN];
    list[QB_LIST_LENGTHS_SUMMED] += list[QB_LIST_LENGTH];
    list[QB_LIST_STEPS_TAKEN] += fails || is_unchanged;
    if (is_unchanged || !fails)
        return;
    list[QB_LIST_LENGTH] = next[QB_LIST_LENGTH];
    for (u32 k = 0; k < next[QB_LIST_LENGTH]; k++)
        list[QB_LIST_FAULTS + k] = next[QB_LIST_FAULTS + k];
}

#endif
