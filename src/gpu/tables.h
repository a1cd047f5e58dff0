/* The read-only arrays that the resident kernel takes, in the order of its arguments. */
#ifndef QB_GPU_TABLES_H
#define QB_GPU_TABLES_H

#include "gpu/plan.h"

/* "By thread" means [step][thread], which a warp reads in one access. Where a 32-bit entry holds
 * two halves, they are those of consecutive rounds or slots. */
typedef enum qb_table_id {
    QB_TABLE_PRIORS,        /* By thread: a scalar per round. */
    QB_TABLE_GAMMAS,        /* The same for each leg. */
    QB_TABLE_SCALES,        /* A word per iteration. */
    QB_TABLE_ADDRESSES,     /* By thread: 16 bits per slot, its message's place. */
    QB_TABLE_ROWS,          /* Per row: its detector. */
    QB_TABLE_VARIABLES,     /* Per position: its variable. */
    QB_TABLE_VARIABLE_ROWS, /* Per position: 16 bits per edge, its row; then QB_NO_ROW. */
    QB_TABLE_WEIGHTS,       /* Per position. */
    QB_TABLE_OBSERVABLES,   /* Per position: packed, in whole 32-bit words. */
    QB_TABLE_COUNT
} qb_table_id;

typedef struct qb_gpu_table {
    void *data;
    size_t bytes;
} qb_gpu_table;

qb_status qb_make_tables(const qb_problem *problem, const qb_plan *plan, qb_arena *arena,
                         qb_gpu_table tables[QB_TABLE_COUNT]);

#endif
