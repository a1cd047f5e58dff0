#include "model/coordinates.h"

#include "base/bits.h"
#include "model/saturating.h"

/* The size of a coordinate program with its loops unrolled. */
typedef struct unrolled_size {
    uint64_t work;            /* The count that QB_MAX_COORDINATE_WORK limits. */
    uint64_t declared_values; /* The coordinates of all declarations, repeated ones included. */
    size_t axes;              /* The most coordinates that any one step has. */
} unrolled_size;

/* The state of one run through a coordinate program. */
typedef struct unrolling {
    const qb_coordinate_program *program;
    uint64_t detector_shift;
    double *axis_shifts;
    qb_point *points;   /* A detector's `values` stay NULL until it is declared. */
    double *next_value; /* Where the next detector's coordinates are written. */
} unrolling;

/* Adds `count` steps that run `passes` times to the size. The reader's limit on nested blocks
 * bounds the recursion, here and in run_steps. */
// NOLINTNEXTLINE(misc-no-recursion)
static void measure(const qb_coordinate_step *steps, size_t count, uint64_t passes,
                    unrolled_size *size) {
    for (const qb_coordinate_step *step = steps; step < steps + count; step++) {
        if (step->action == QB_COORDINATES_REPEAT) {
            measure(step + 1, step->length, qb_saturating_multiply(passes, step->operand), size);
            step += step->length;
            continue;
        }
        const uint64_t values = qb_saturating_multiply(passes, step->length);
        size->work = qb_saturating_add(size->work, qb_saturating_add(passes, values));
        if (step->action == QB_COORDINATES_DECLARE)
            size->declared_values = qb_saturating_add(size->declared_values, values);
        size->axes = qb_max(size->axes, step->length);
    }
}

static void declare(unrolling *self, const qb_coordinate_step *step) {
    qb_point *point = &self->points[self->detector_shift + step->operand];
    if (point->values)
        return;
    *point = (qb_point){self->next_value, step->length};
    for (size_t axis = 0; axis < step->length; axis++)
        *self->next_value++ =
            self->program->values[step->first_value + axis] + self->axis_shifts[axis];
}

static void shift(unrolling *self, const qb_coordinate_step *step) {
    self->detector_shift += step->operand;
    for (size_t axis = 0; axis < step->length; axis++)
        self->axis_shifts[axis] += self->program->values[step->first_value + axis];
}

/* Every pass of a loop is run, as in stim. Multiplying a pass's shift by the number of passes would
 * round fractional coordinates differently. */
// NOLINTNEXTLINE(misc-no-recursion)
static void run_steps(unrolling *self, const qb_coordinate_step *steps, size_t count) {
    for (const qb_coordinate_step *step = steps; step < steps + count; step++) {
        if (step->action == QB_COORDINATES_DECLARE) {
            declare(self, step);
        } else if (step->action == QB_COORDINATES_SHIFT) {
            shift(self, step);
        } else {
            for (uint64_t pass = 0; pass < step->operand; pass++)
                run_steps(self, step + 1, step->length);
            step += step->length;
        }
    }
}

qb_status qb_unroll_coordinates(const qb_coordinate_program *program, size_t num_detectors,
                                qb_arena *arena, qb_point **points) {
    *points = NULL;
    unrolled_size size = {0};
    if (program->num_steps)
        measure(program->steps, program->num_steps, 1, &size);
    if (!size.declared_values)
        return QB_OK;
    QB_REQUIRE(size.work <= QB_MAX_COORDINATE_WORK, QB_ERROR_LIMIT,
               "with loops unrolled, the model's detector and shift_detectors instructions and "
               "their coordinates number more than the limit of %d",
               QB_MAX_COORDINATE_WORK);

    unrolling self = {.program = program};
    QB_TAKE(arena, self.axis_shifts, size.axes);
    QB_TAKE(arena, self.points, num_detectors);
    QB_TAKE(arena, self.next_value, size.declared_values);
    run_steps(&self, program->steps, program->num_steps);
    *points = self.points;
    return QB_OK;
}
