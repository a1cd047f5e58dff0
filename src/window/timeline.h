/* A timeline is a model sorted by rounds, in an order that does not depend on how the model lists
 * its errors. Rounds that are alike then look the same, so windows over them can share a decoder,
 * and a stream can repeat them for as long as it lasts. */
#ifndef QB_WINDOW_TIMELINE_H
#define QB_WINDOW_TIMELINE_H

#include "window/rounds.h"

/* The length of a stream that has not ended. */
#define QB_UNKNOWN_LENGTH SIZE_MAX

typedef struct qb_timeline {
    const qb_model *graph;
    qb_rounds rounds;
    /* Each round's detectors, and the variables whose first detector is in it. A place in `items`
     * is called a detector's or a variable's *position*. */
    qb_lists detectors, variables;
    uint32_t *places;     /* Each detector's place within its round. */
    uint64_t *signatures; /* A hash of each round's size and its variables' symptoms and priors. */

    /* The model repeats if, between its first `head` and its last `tail` rounds, each round is like
     * the one `period` earlier. If it does not, all three are 0. */
    size_t head, period, tail;
} qb_timeline;

/* A model counts as repeating only with a tail of up to `longest_tail` rounds. */
qb_status qb_timeline_init(qb_timeline *timeline, const qb_model *graph, qb_rounds rounds,
                           size_t longest_tail, qb_arena *arena);

/* The fewest rounds in which a model shows that it repeats, without its head and its tail. */
static inline size_t qb_shortest_repetition(const qb_timeline *timeline, size_t period) {
    return 2 * period + timeline->rounds.reach;
}

/* The model's round that is like round `index` of an experiment of `length` rounds. That is the
 * model's own length unless the model repeats. */
size_t qb_like_round(const qb_timeline *timeline, size_t index, size_t length);

#endif
