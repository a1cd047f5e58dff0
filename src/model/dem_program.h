/* What a DEM means: its errors and loops, sized before anything is unrolled. */
#ifndef QB_MODEL_DEM_PROGRAM_H
#define QB_MODEL_DEM_PROGRAM_H

#include "model/builder.h"

#include <stdbool.h>

/* An error, or a loop over the steps that follow it. */
typedef struct qb_dem_step {
    uint64_t repetitions; /* 0 for an error. */
    uint64_t shift;       /* The detector shift since the enclosing loop's pass began. */
    size_t length;        /* An error's targets, or the steps in a loop's body. */
    union {
        struct {
            double probability;
            size_t first_target;
        };
        uint64_t shift_per_pass;
    };
} qb_dem_step;

/* One pass through an open block, so far. Counts stop at UINT64_MAX rather than wrap. */
typedef struct qb_dem_block {
    uint64_t repetitions, shift, detectors, errors, targets;
    uint64_t inherited_shift; /* That of the enclosing blocks that were not kept as loops. */
    size_t first_step, line;
} qb_dem_block;

typedef struct qb_dem_program {
    QB_VECTOR(qb_dem_step) steps;
    QB_VECTOR(uint32_t) targets;
    QB_VECTOR(qb_dem_block) blocks; /* The whole file, then each open repeat block. */
    size_t open_error;              /* Where the targets of the next error start. */
    uint64_t observables;
} qb_dem_program;

/* The program starts as {0}, and the whole file is opened first, as a block that runs once. */
qb_status qb_dem_open_block(qb_dem_program *program, uint64_t repetitions, size_t line);
void qb_dem_close_block(qb_dem_program *program);

/* Counts a detector or an observable toward the model's width. */
void qb_dem_mention(qb_dem_program *program, bool observable, uint64_t index);

qb_status qb_dem_add_target(qb_dem_program *program, bool observable, uint64_t index);
qb_status qb_dem_end_error(qb_dem_program *program, double probability);
void qb_dem_shift_detectors(qb_dem_program *program, uint64_t shift);

qb_status qb_dem_unroll(const qb_dem_program *program, qb_model **model);
void qb_dem_program_free(qb_dem_program *program);

#endif
