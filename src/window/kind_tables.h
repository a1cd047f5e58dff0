/* What operations need to know of a kind of window. This file is portable. */
#ifndef QB_WINDOW_KIND_TABLES_H
#define QB_WINDOW_KIND_TABLES_H

#include "device/kernels/buffers.h"
#include "stage/odds.h"

/* Each member that ends in _at is the place of a table, in words. */
typedef struct qb_kind_tables {
    u32 num_variables, num_committed;
    /* These are for the committed variables. */
    u32 check_starts_at, checks_at, observable_starts_at, observables_at, weights_at;
    /* Each variable's members: the window's errors that merge into it. */
    u32 member_starts_at, members_at;
    u32 soft_steps_at;
} qb_kind_tables;

#define QB_KIND_TABLE(kind, name) ((GLOBAL const u32 *)(kind) + (kind)->name##_at)

/* A variable's quantized LLR. That of the window's error k is llrs[sources[k]]. */
INLINE u32 qb_window_llr(GLOBAL const qb_kind_tables *kind, u32 variable, GLOBAL const u32 *llrs,
                         GLOBAL const u32 *sources) {
    GLOBAL const u32 *starts = QB_KIND_TABLE(kind, member_starts) + variable;
    GLOBAL const u32 *members = QB_KIND_TABLE(kind, members);
    u32 llr = llrs[sources[members[starts[0]]]];
    for (u32 k = starts[0] + 1; k < starts[1]; k++)
        llr = qb_either_llr(QB_KIND_TABLE(kind, soft_steps), llr, llrs[sources[members[k]]]);
    return llr;
}

#endif
