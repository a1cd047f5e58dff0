/* A problem's read-only tables for the CPU kernels, which all threads share.
 *
 * Variables take positions: in the model's order, which keeps neighbours close, but sorted by
 * degree within each window, so that loops have steady lengths. */
#ifndef QB_RELAY_CPU_LAYOUT_H
#define QB_RELAY_CPU_LAYOUT_H

#include "base/bits.h"
#include "relay/problem.h"

/* Consecutive positions of one degree, at most QB_LONGEST_RUN. */
typedef struct qb_run {
    uint32_t first, count, degree;
} qb_run;

enum { QB_LONGEST_RUN = 64, QB_EARLY_LEGS = 8 };

/* Nodes in groups of a vector's width, each with as many vectors of messages as its highest degree.
 * `sources` tells, for each of those messages, where the other side holds it. Both sides end with a
 * vector of neutral messages for the padding. */
typedef struct qb_side {
    size_t groups;
    uint32_t *starts; /* Per group and one more: its first vector. */
    uint32_t *sources;
} qb_side;

typedef struct qb_cpu_layout {
    const qb_problem *problem;
    size_t lanes, number_bytes, sum_bytes;
    size_t padded_variables, max_degree, num_runs;

    uint32_t *variables, *weights, *classes; /* Per position. */
    qb_lists checks;                         /* Per position. */
    qb_run *runs;

    /* As the kernel's sum_number. */
    void *priors; /* Per position, padded to whole vectors. */
    void *gammas; /* The same for each leg below `tabled_legs`. */
    void *scales; /* Per iteration. */
    void *average_share;
    void *prior_minima; /* Per check, its two smallest priors. */
    size_t tabled_legs;
    int16_t *early_gammas; /* Fixed only: per position, those of the first QB_EARLY_LEGS. */

    /* For a lone shot. */
    qb_side variable_side, check_side;
    uint32_t *checks_by_degree;
} qb_cpu_layout;

qb_status qb_cpu_layout_init(qb_cpu_layout *layout, const qb_problem *problem, size_t lanes,
                             qb_arena *arena);

/* A leg's gammas for `count` positions from `first`: in the table, or else worked out into `room`.
 */
const void *qb_cpu_gammas(const qb_cpu_layout *layout, uint32_t leg, size_t first, size_t count,
                          void *room);

/* Where a lane of bytes lies among the 16-bit sums. x86 widens within each 16 bytes, the first 8 to
 * one vector and the rest to the other. */
static inline size_t qb_sum_slot(const qb_cpu_layout *layout, size_t lane) {
    if (layout->number_bytes > 1)
        return lane;
    return lane / 8 % 2 * (layout->lanes / 2) + lane / 16 * 8 + lane % 8;
}

#endif
