/* A model's halves: a model of its own for the detectors of each basis.
 *
 * Each variable of the whole model has a *part* in one half or in both, which is a variable of that
 * half. With one part it is *pure*, and with two it is a *pair*. Its parts' symptoms add up to its
 * own. */
#ifndef QB_CORRELATED_HALVES_H
#define QB_CORRELATED_HALVES_H

#include "model/symptom_index.h"

typedef struct qb_half {
    qb_model *model;     /* It has all the whole's observables, and no offsets. */
    uint32_t *detectors; /* For each of its detectors, that of the whole model. */
    uint32_t *parts;     /* For each variable of the whole, its part here or QB_NO_VARIABLE. */
    bool flips_observables;
} qb_half;

typedef struct qb_halves {
    const qb_model *whole;
    /* 1 for a model that is not split. Its halves mean nothing until qb_keep_whole has set them. */
    size_t count;
    qb_half half[2];
    size_t num_pairs;
    /* Some variable of a half is a part of pairs only, or is so unlikely that it may count as one.
     */
    bool has_impure_parts;
} qb_halves;

/* The model is a graph in the sense of qb_graph_of, and outlives the halves. Fails with
 * QB_ERROR_INVALID, and the reason, if it has errors of both bases that do not come apart. */
qb_status qb_split(const qb_model *model, qb_arena *arena, qb_halves *halves);

/* Makes half 0 a copy of the model and half 1 empty, so that passes can go over the whole. */
qb_status qb_keep_whole(const qb_model *model, qb_arena *arena, qb_halves *halves);

#endif
