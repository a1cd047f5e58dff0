/* Chooses the message step of each shot's row of priors, for the fixed precision. An item is a
 * shot. device/operation.h explains operations and their buffers.
 *
 *   output  the rows */
#ifndef QB_PRIORS_STEP_OPERATION_H
#define QB_PRIORS_STEP_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/priors.h"

typedef struct qb_step_numbers {
    u32 row_words, num_variables;
} qb_step_numbers;

INLINE void qb_step_item(const qb_step_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL u32 *row = (GLOBAL u32 *)buffers.output + shot * numbers->row_words;
    row[QB_PRIORS_STEP_BITS] =
        (u32)qb_choose_step_bits(row + QB_PRIORS_LLRS, numbers->num_variables);
}

#endif
