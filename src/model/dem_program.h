/* A detector error model as the reader has parsed it, with its loops still rolled up. The size of
 * the unrolled model is counted along the way, so that a model past the limits can be refused
 * without running a loop. */
#ifndef QB_MODEL_DEM_PROGRAM_H
#define QB_MODEL_DEM_PROGRAM_H

#include "model/builder.h"

#include <stdbool.h>

/* An error, or a loop over the steps that follow it. Detector shifts are not steps: each step
 * carries the shift that applies to it. */
typedef struct qb_dem_step {
    uint64_t repetitions; /* How often a loop runs, or 0 for an error. */
    uint64_t shift;       /* The detector shift since the enclosing loop's pass began. */
    size_t length;        /* How many targets an error has, or how many steps a loop's body has. */
    union {
        struct { /* For an error. */
            double probability, herald_prior;
            size_t first_target;
        };
        uint64_t shift_per_pass; /* For a loop. */
    };
} qb_dem_step;

/* A block whose closing brace has not been read yet. */
typedef struct qb_dem_block {
    uint64_t repetitions;
    /* The totals of one pass through the block, as far as it has been read. `detectors` is one more
     * than the highest detector named. Each stops at UINT64_MAX instead of wrapping. */
    uint64_t shift, detectors, errors, targets;
    /* A block that runs once gets no loop step, so its errors must also carry the shift that had
     * built up, since the enclosing loop's pass began, when the block was opened. */
    uint64_t inherited_shift;
    size_t first_step, first_coordinate_step; /* Where the block starts in the program's lists. */
    size_t line;                              /* The line of its `repeat`, for messages. */
} qb_dem_block;

typedef struct qb_dem_program {
    QB_VECTOR(qb_dem_step) steps;
    QB_VECTOR(uint32_t) targets;    /* The targets of every error step, not yet shifted. */
    QB_VECTOR(qb_dem_block) blocks; /* The whole file, then each open repeat block. */
    size_t open_error;              /* Where the targets of the next error start. */
    uint64_t observables;           /* One more than the highest observable named. */

    /* These two become the model's qb_coordinate_program. */
    QB_VECTOR(qb_coordinate_step) coordinate_steps;
    QB_VECTOR(double) coordinate_values;
} qb_dem_program;

/* A program starts as {0}, and the whole file is opened first, as a block that runs once. */
qb_status qb_dem_open_block(qb_dem_program *program, uint64_t repetitions, size_t line);
void qb_dem_close_block(qb_dem_program *program);

#define QB_NOT_HERALDED (-1.0)

/* An error is given as each of its targets, and then its probability. If it is heralded, its first
 * target is its herald, and `herald_prior` is the `prior` of a qb_heralded_error. */
qb_status qb_dem_add_target(qb_dem_program *program, bool observable, uint64_t index);
qb_status qb_dem_end_error(qb_dem_program *program, double probability, double herald_prior);

/* The coordinates of one instruction, as a part of the program's coordinate_values. */
typedef struct qb_dem_coordinates {
    size_t first, count;
} qb_dem_coordinates;

qb_status qb_dem_store_coordinates(qb_dem_program *program, const double *values, size_t count,
                                   qb_dem_coordinates *stored);

void qb_dem_declare_observable(qb_dem_program *program, uint64_t index);
qb_status qb_dem_declare_detector(qb_dem_program *program, uint64_t index,
                                  qb_dem_coordinates coordinates);
qb_status qb_dem_shift_detectors(qb_dem_program *program, uint64_t shift,
                                 qb_dem_coordinates coordinates);

/* Builds the model, once every repeat block has been closed. */
qb_status qb_dem_unroll(const qb_dem_program *program, qb_model **model);
void qb_dem_program_free(qb_dem_program *program);

#endif
