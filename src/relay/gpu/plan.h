/* A problem laid out for one kernel on one device: the kernel's text and the tables it reads. */
#ifndef QB_RELAY_GPU_PLAN_H
#define QB_RELAY_GPU_PLAN_H

#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/shape.h"
#include "relay/problem.h"

enum { QB_MOST_TABLES = 24 };

typedef struct qb_gpu_table {
    void *data;
    size_t bytes, offset;
} qb_gpu_table;

/* Variables take positions. A table of numbers has the entry of position step * width + k at
 * (step / packing * width + k) * packing + step % packing, so that a thread can read a few of its
 * own in one word. */
typedef struct qb_positions {
    const uint32_t *variables; /* Per position; QB_NONE if it has none. */
    size_t count, width, packing;
} qb_positions;

/* Starts as {0}. */
typedef struct qb_plan {
    qb_arena arena;
    qb_shape shape;
    const char *source;
    qb_text defines;                   /* They hold numbers only. */
    size_t local_bytes, scratch_bytes; /* For each group. */

    /* All tables share one buffer. The gammas are not among them here, as they can be many. */
    qb_gpu_table tables[QB_MOST_TABLES];
    size_t num_tables, table_bytes, gammas_offset;
    qb_positions positions;
} qb_plan;

void qb_plan_free(qb_plan *plan);

qb_gpu_program qb_plan_program(const qb_plan *plan);

/* ---- For the kernels' planners ---- */

typedef struct qb_define {
    const char *name;
    size_t value;
} qb_define;

qb_status qb_plan_define(qb_plan *plan, const qb_define *defines, size_t count);

/* Each defines <name>_AT. The plan borrows a table's data. */
qb_status qb_plan_add_table(qb_plan *plan, const char *name, const void *data, size_t bytes);
qb_status qb_plan_add_scratch(qb_plan *plan, const char *name, size_t bytes);
qb_status qb_plan_add_gammas(qb_plan *plan, size_t bytes);

/* Adds a zeroed table for the caller to fill. */
#define QB_NEW_TABLE(plan, name, pointer, count)                                                   \
    do {                                                                                           \
        QB_TAKE(&(plan)->arena, pointer, count);                                                   \
        QB_TRY(qb_plan_add_table(plan, name, pointer, (count) * sizeof *(pointer)));               \
    } while (0)

#endif
