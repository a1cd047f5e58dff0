/* The order of variables by BP's posteriors, and a heap that gives them up in that order. */
#ifndef QB_OSD_RANKING_H
#define QB_OSD_RANKING_H

#include "stage/fields.h"

#include <float.h>
#include <string.h>

/* A key that sorts as the nearest float does. Adding 0 turns -0 into 0. */
static inline uint32_t qb_float_key(double posterior) {
    const double below = posterior < FLT_MAX ? posterior : FLT_MAX;
    const float value = (float)(below > -FLT_MAX ? below : -FLT_MAX) + 0.0F;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

/* A rank is lower for a likelier variable. Its low half is the variable, which breaks ties. */
typedef uint64_t qb_rank;

static inline qb_rank qb_rank_of(const uint32_t *posteriors, qb_precision precision,
                                 uint32_t variable) {
    const uint32_t key = precision == QB_FIXED
                             ? (uint32_t)(((const int16_t *)posteriors)[variable] - INT16_MIN)
                             : qb_float_key(qb_record_posterior(posteriors, precision, variable));
    return (qb_rank)key << 32 | variable;
}

static inline uint32_t qb_ranked_variable(qb_rank rank) {
    return (uint32_t)rank;
}

/* Puts `rank` in the place `at` of a binary heap, or as far below it as it belongs. */
static inline void qb_heap_sink(qb_rank *heap, size_t count, size_t at, qb_rank rank) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += heap[child + (child + 1 < count)] < heap[child];
        if (rank <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}

static inline void qb_heap_make(qb_rank *heap, size_t count) {
    for (size_t at = count / 2; at--;)
        qb_heap_sink(heap, count, at, heap[at]);
}

/* Removes and returns the lowest of the heap's `count` ranks. */
static inline qb_rank qb_heap_pop(qb_rank *heap, size_t count) {
    const qb_rank lowest = heap[0];
    qb_heap_sink(heap, count - 1, 0, heap[count - 1]);
    return lowest;
}

/* Adds a rank to the heap's `count`. The array must have room for it. */
static inline void qb_heap_push(qb_rank *heap, size_t count, qb_rank rank) {
    for (; count && rank < heap[(count - 1) / 2]; count = (count - 1) / 2)
        heap[count] = heap[(count - 1) / 2];
    heap[count] = rank;
}

#endif
