/* Writes and reads the rows of stage/priors.h in any precision. This file is portable to devices
 * that have doubles. */
#ifndef QB_STAGE_PRIOR_ROWS_H
#define QB_STAGE_PRIOR_ROWS_H

#include "model/llr.h"
#include "stage/priors.h"
#include "stage/record.h"

/* The rows have an even number of words, which keeps doubles aligned. */
INLINE qb_prior_layout qb_prior_layout_for(u64 variables, u32 precision) {
    const u32 floats_at = (u32)(QB_PRIORS_LLRS + variables + 1) / 2 * 2;
    const u32 float_words = precision == QB_FIXED ? 0 : precision == QB_FLOAT32 ? 1 : 2;
    const qb_prior_layout layout = {(floats_at + float_words * (u32)variables + 1) / 2 * 2,
                                    floats_at};
    return layout;
}

INLINE void qb_set_own_llr(GLOBAL u32 *row, qb_prior_layout layout, u32 precision, u64 variable,
                           double llr) {
    row[QB_PRIORS_LLRS + variable] = qb_quantize(llr);
    if (precision == QB_FLOAT32)
        ((GLOBAL float *)(row + layout.floats_at))[variable] = (float)qb_float_prior(llr);
    if (precision == QB_FLOAT64)
        ((GLOBAL double *)(row + layout.floats_at))[variable] = qb_float_prior(llr);
}

/* A variable's prior, in message steps. */
INLINE double qb_own_prior(GLOBAL const u32 *row, qb_prior_layout layout, u32 precision,
                           u64 variable) {
    if (precision == QB_FIXED)
        return qb_own_fixed_prior(row, variable);
    if (precision == QB_FLOAT32)
        return ((GLOBAL const float *)(row + layout.floats_at))[variable];
    return ((GLOBAL const double *)(row + layout.floats_at))[variable];
}

#endif
