/* A plan is a problem laid out for one kernel on one device: the kernel's text and the tables that
 * it reads. */
#ifndef QB_RELAY_GPU_PLAN_H
#define QB_RELAY_GPU_PLAN_H

#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/shape.h"
#include "relay/problem.h"

enum { QB_MOST_TABLES = 26 };

typedef struct qb_gpu_table {
    void *data;
    size_t bytes, offset;
} qb_gpu_table;

/* A kernel keeps the variables in an order of its own, and a variable's place in that order is its
 * position. A table of priors or gammas has the entry of position step * width + k at index (step /
 * packing * width + k) * packing + step % packing. In the resident kernel k is a thread, which can
 * thus read the entries of `packing` steps as one word. */
typedef struct qb_positions {
    const uint32_t *variables; /* Each position's variable, or QB_NONE if it is padding. */
    size_t count, width, packing;
} qb_positions;

/* Starts as {0}. */
typedef struct qb_plan {
    qb_arena arena;
    qb_shape shape;
    const char *source;
    qb_text defines; /* The #define lines that precede the source. They hold only numbers. */
    size_t local_bytes, scratch_bytes; /* A block's local memory, and a group's device memory. */

    /* All tables share one buffer on the device. The gammas can be very large, so the plan only
     * reserves their place, at `gammas_offset`, and qb_fill_gammas makes them later. */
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

/* Defines `name` as the items with commas between them, to initialize an array with. */
qb_status qb_plan_define_list(qb_plan *plan, const char *name, const uint32_t *items, size_t count);

/* Defines name(X) as X(0) X(1) and so on, `count` times: a loop that is sure to be unrolled. */
qb_status qb_plan_define_loop(qb_plan *plan, const char *name, size_t count);

/* Each of these reserves a place, in the tables' buffer or in a group's scratch memory, and defines
 * <name>_AT as its offset for the kernel. A table's data is not copied, so it must last as long as
 * the plan. */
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
