/* A problem's read-only tables for the CPU kernels, which all threads share.
 *
 * The kernels visit the variables in an order of their own, and a variable's place in that order is
 * its position. The model's order is cut into windows of a fixed size, and each window is sorted by
 * falling degree. Neighbouring variables thus stay close in memory, while the loops over a
 * variable's edges keep the same length for long stretches. */
#ifndef QB_RELAY_CPU_LAYOUT_H
#define QB_RELAY_CPU_LAYOUT_H

#include "base/bits.h"
#include "relay/problem.h"

/* A run is up to QB_LONGEST_RUN consecutive positions whose variables have the same degree. */
typedef struct qb_run {
    uint32_t first, count, degree;
} qb_run;

enum { QB_LONGEST_RUN = 64, QB_EARLY_LEGS = 8 };

/* One side of the Tanner graph, the checks or the variables, as within_shot.h stores it. The nodes
 * form groups of a vector's width, with a node in each lane. A group has as many vectors of
 * messages as its highest degree, and nodes of lower degree are padded.
 *
 * For each of those messages, `sources` gives its index in the other side's array. Each side's
 * array ends with a vector of neutral messages, to which the other side's padding points. */
typedef struct qb_side {
    size_t groups;
    uint32_t *starts; /* Each group's first vector, and then the total number of vectors. */
    uint32_t *sources;
} qb_side;

typedef struct qb_cpu_layout {
    const qb_problem *problem;
    size_t lanes, number_bytes, sum_bytes;
    size_t padded_variables, max_degree, num_runs;

    /* For each position: the model's variable, its weight, its logical class and its checks. */
    uint32_t *variables, *weights, *classes;
    qb_lists checks;
    qb_run *runs;

    /* These tables hold numbers of the kernel's type sum_number, which depends on the precision. */
    void *priors; /* A prior for each position, padded to whole vectors. */
    void *gammas; /* A row like `priors` for each leg below `tabled_legs`. */
    void *scales; /* The scale for each of a leg's first QB_SCALE_STEPS iterations. */
    void *average_share;
    void *prior_minima; /* For each check, the two smallest priors of its variables. */
    size_t tabled_legs;
    /* Only in fixed: each position's gammas in the first QB_EARLY_LEGS legs, side by side so that
     * one shuffle can pick from them. */
    int16_t *early_gammas;

    /* These serve within_shot.h, which decodes one shot at a time. */
    qb_side variable_side, check_side;
    uint32_t *checks_by_degree;
} qb_cpu_layout;

qb_status qb_cpu_layout_init(qb_cpu_layout *layout, const qb_problem *problem, size_t lanes,
                             qb_arena *arena);

/* Returns a leg's gammas for `count` positions from `first` on. The result points into the layout's
 * table if that has the leg. Otherwise the gammas are computed into `room`. */
const void *qb_cpu_gammas(const qb_cpu_layout *layout, uint32_t leg, size_t first, size_t count,
                          void *room);

/* Returns the index, within a `sums`, of a lane's number. In fixed this is not the lane itself,
 * because x86 widens bytes to 16 bits within each block of 16 bytes: the first 8 go to one vector
 * and the last 8 to the other. */
static inline size_t qb_sum_slot(const qb_cpu_layout *layout, size_t lane) {
    if (layout->number_bytes > 1)
        return lane;
    return lane / 8 % 2 * (layout->lanes / 2) + lane / 16 * 8 + lane % 8;
}

#endif
