/* Makes a window's rows of priors from the whole model's. An item is a word of a row.
 * device/operation.h explains operations and their buffers.
 *
 *   tables  the kind's
 *   input   the whole model's rows
 *   output  the window's rows
 *   extra   the timeline's variables */
#ifndef QB_WINDOW_WINDOW_PRIORS_OPERATION_H
#define QB_WINDOW_WINDOW_PRIORS_OPERATION_H

#include "window/kind_tables.h"

typedef struct qb_window_priors_numbers {
    u32 whole_words, window_words, first_variable;
} qb_window_priors_numbers;

INLINE void qb_window_priors_item(const qb_window_priors_numbers *numbers, qb_buffers buffers,
                                  u64 item) {
    GLOBAL const qb_kind_tables *kind = (GLOBAL const qb_kind_tables *)buffers.tables;
    const u64 shot = item / (QB_PRIORS_LLRS + kind->num_variables);
    const u32 at = (u32)(item - shot * (QB_PRIORS_LLRS + kind->num_variables));
    GLOBAL const u32 *whole = (GLOBAL const u32 *)buffers.input + shot * numbers->whole_words;
    GLOBAL const u32 *sources = (GLOBAL const u32 *)buffers.extra + numbers->first_variable;
    ((GLOBAL u32 *)buffers.output)[shot * numbers->window_words + at] =
        at < QB_PRIORS_LLRS
            ? whole[at]
            : qb_window_llr(kind, at - QB_PRIORS_LLRS, whole + QB_PRIORS_LLRS, sources);
}

#endif
