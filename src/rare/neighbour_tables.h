/* The tables from which a fault's neighbours are drawn: the variables that share a detector with
 * it. This file is portable. */
#ifndef QB_RARE_NEIGHBOUR_TABLES_H
#define QB_RARE_NEIGHBOUR_TABLES_H

#include "base/portable.h"

/* Members whose names end in `_at` are places in the tables, in bytes. */
typedef struct qb_neighbour_layout {
    u64 num_variables;
    u64 check_starts_at, checks_at;       /* Each variable's detectors, as u32s. */
    u64 variable_starts_at, variables_at; /* Each detector's variables, likewise. */
    /* Beside each of the latter, a u64. A detector picks its first variable whose limit is not
     * below 64 random bits, which makes each as likely as it is in the sampler. */
    u64 limits_at;
} qb_neighbour_layout;

/* A whole number below `count`, from random bits. */
INLINE u32 qb_pick(u64 bits, u32 count) {
    return (u32)((bits >> 32) * count >> 32);
}

#endif
