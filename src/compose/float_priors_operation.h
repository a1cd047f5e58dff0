/* Completes rows of priors for a floating-point precision, from their quantized LLRs. An item is
 * one variable of one row. device/operation.h explains operations and their buffers.
 *
 *   output  the rows */
#ifndef QB_COMPOSE_FLOAT_PRIORS_OPERATION_H
#define QB_COMPOSE_FLOAT_PRIORS_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/prior_rows.h"

typedef struct qb_float_priors_numbers {
    qb_prior_layout layout;
    u32 precision, num_variables;
} qb_float_priors_numbers;

INLINE void qb_float_priors_item(const qb_float_priors_numbers *numbers, qb_buffers buffers,
                                 u64 item) {
    const u64 variable = item % numbers->num_variables;
    GLOBAL u32 *row =
        (GLOBAL u32 *)buffers.output + item / numbers->num_variables * numbers->layout.words;
    qb_set_own_llr(row, numbers->layout, numbers->precision, variable,
                   (double)row[QB_PRIORS_LLRS + variable] / (1 << QB_QUANTIZED_BITS));
}

#endif
