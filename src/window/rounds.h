/* Finds the round in which each detector is measured. docs/streams.md gives the rules. */
#ifndef QB_WINDOW_ROUNDS_H
#define QB_WINDOW_ROUNDS_H

#include "model/model.h"

/* What the user says of the rounds. With neither, they come from the model. */
typedef struct qb_round_hints {
    size_t round_size;   /* If not 0, each block of this many detectors is a round. */
    const double *times; /* If not NULL, a number for each detector. Equal ones make a round. */
    size_t num_times;
} qb_round_hints;

typedef struct qb_rounds {
    uint32_t *of_detectors; /* For each detector of the model's graph, counting from 0. */
    size_t count;           /* No round is empty. */
    size_t reach;           /* The most by which the rounds of one variable's detectors differ. */
} qb_rounds;

qb_status qb_find_rounds(const qb_model *model, qb_round_hints hints, qb_arena *arena,
                         qb_rounds *rounds);

#endif
