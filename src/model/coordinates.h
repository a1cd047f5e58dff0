/* Detector coordinates, from a DEM's `detector` and `shift_detectors` instructions.
 *
 * A model keeps these instructions with their loops still rolled up, and whoever needs the
 * coordinates unrolls them. Reading a model thus never unrolls a loop for its coordinates. */
#ifndef QB_MODEL_COORDINATES_H
#define QB_MODEL_COORDINATES_H

#include "base/memory.h"

/* The most that qb_unroll_coordinates will run, counting one for each instruction and one for each
 * of its coordinates, in every pass of its loops. */
enum { QB_MAX_COORDINATE_WORK = 1 << 29 };

typedef enum qb_coordinate_action {
    QB_COORDINATES_DECLARE, /* `detector`, with one target. */
    QB_COORDINATES_SHIFT,   /* `shift_detectors`. */
    QB_COORDINATES_REPEAT,  /* `repeat`. The steps of its body follow it. */
} qb_coordinate_action;

typedef struct qb_coordinate_step {
    qb_coordinate_action action;
    uint64_t operand;   /* The unshifted detector, the detector shift, or the repetitions. */
    size_t length;      /* How many coordinates the step has, or how many steps the body has. */
    size_t first_value; /* Where the step's coordinates start in the program's `values`. */
} qb_coordinate_step;

/* Every loop runs at least once and has a step in its body. A model whose text has no
 * coordinates, or that was made from matrices, has no steps at all. */
typedef struct qb_coordinate_program {
    qb_coordinate_step *steps;
    size_t num_steps;
    double *values;
} qb_coordinate_program;

/* One detector's coordinates. Detectors of one model may have different numbers of them. */
typedef struct qb_point {
    const double *values;
    size_t count;
} qb_point;

/* Sets `*points` to an array in the arena with an entry for each of the model's `num_detectors`
 * detectors, or to NULL if the program declares no coordinate at all.
 *
 * The values are exactly those of stim's DetectorErrorModel.get_detector_coordinates:
 * - A detector's first declaration counts, even if it has no coordinates. Later ones are ignored.
 * - A detector has as many coordinates as that declaration, or none if it is never declared.
 * - Each coordinate is moved by the sum of all earlier shifts along its axis. It need not be
 *   whole, and huge shifts can make it infinite.
 *
 * A program past QB_MAX_COORDINATE_WORK is refused at once, with QB_ERROR_LIMIT. */
qb_status qb_unroll_coordinates(const qb_coordinate_program *program, size_t num_detectors,
                                qb_arena *arena, qb_point **points);

#endif
