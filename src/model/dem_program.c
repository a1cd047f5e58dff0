#include "model/dem_program.h"

#include "model/saturating.h"

#include <stdlib.h>
#include <string.h>

static void raise_to(uint64_t *count, uint64_t least) {
    if (*count < least)
        *count = least;
}

static qb_dem_block *innermost(const qb_dem_program *program) {
    return &program->blocks.items[program->blocks.count - 1];
}

/* The detector shift since the pass of the nearest enclosing loop began. */
static uint64_t shift_within_pass(const qb_dem_block *block) {
    return qb_saturating_add(block->inherited_shift, block->shift);
}

/* A block becomes a loop only if it runs twice or more, and qb_dem_close_block drops it again if it
 * yields no errors. Unrolling thus takes time in proportion to the errors that it yields, however
 * the blocks are nested. */
qb_status qb_dem_open_block(qb_dem_program *program, uint64_t repetitions, size_t line) {
    const uint64_t shift = program->blocks.count ? shift_within_pass(innermost(program)) : 0;
    QB_PUSH(program->blocks,
            (qb_dem_block){.repetitions = repetitions,
                           .inherited_shift = repetitions > 1 ? 0 : shift,
                           .first_step = program->steps.count,
                           .first_coordinate_step = program->coordinate_steps.count,
                           .line = line});
    if (repetitions > 1) {
        QB_PUSH(program->steps, (qb_dem_step){.repetitions = repetitions, .shift = shift});
        QB_PUSH(program->coordinate_steps,
                (qb_coordinate_step){QB_COORDINATES_REPEAT, repetitions});
    }
    return QB_OK;
}

/* Drops the block's coordinate steps if they never run, and its loop step if the body is empty. */
static void close_coordinate_loop(qb_dem_program *program, const qb_dem_block *body) {
    if (body->repetitions == 1)
        return;
    const size_t first = body->first_coordinate_step;
    const size_t steps = program->coordinate_steps.count - first;
    if (body->repetitions && steps > 1)
        program->coordinate_steps.items[first].length = steps - 1;
    else
        program->coordinate_steps.count = first;
}

void qb_dem_close_block(qb_dem_program *program) {
    const qb_dem_block body = program->blocks.items[--program->blocks.count];
    qb_dem_block *outer = innermost(program);
    if (body.repetitions && body.detectors) {
        const uint64_t last_pass = qb_saturating_add(
            outer->shift, qb_saturating_multiply(body.shift, body.repetitions - 1));
        raise_to(&outer->detectors, qb_saturating_add(last_pass, body.detectors));
    }
    outer->shift =
        qb_saturating_add(outer->shift, qb_saturating_multiply(body.shift, body.repetitions));
    outer->errors =
        qb_saturating_add(outer->errors, qb_saturating_multiply(body.errors, body.repetitions));
    outer->targets =
        qb_saturating_add(outer->targets, qb_saturating_multiply(body.targets, body.repetitions));
    if (!body.repetitions || !body.errors) {
        program->steps.count = body.first_step;
    } else if (body.repetitions > 1) {
        qb_dem_step *loop = &program->steps.items[body.first_step];
        loop->length = program->steps.count - body.first_step - 1;
        loop->shift_per_pass = body.shift;
    }
    close_coordinate_loop(program, &body);
}

/* As in stim, a model has every detector and observable up to the highest that it names. */
static void count_target(qb_dem_program *program, bool observable, uint64_t index) {
    qb_dem_block *block = innermost(program);
    if (observable)
        raise_to(&program->observables, index + 1);
    else
        raise_to(&block->detectors, qb_saturating_add(block->shift, index + 1));
}

qb_status qb_dem_add_target(qb_dem_program *program, bool observable, uint64_t index) {
    count_target(program, observable, index);
    /* The cast is safe: an index past 31 bits is past the limits, so it is never unrolled. */
    QB_PUSH(program->targets, (uint32_t)index | (observable ? QB_OBSERVABLE_TARGET : 0));
    return QB_OK;
}

qb_status qb_dem_end_error(qb_dem_program *program, double probability, double herald_prior) {
    qb_dem_block *block = innermost(program);
    const size_t length = program->targets.count - program->open_error;
    QB_PUSH(program->steps, (qb_dem_step){.shift = shift_within_pass(block),
                                          .length = length,
                                          .probability = probability,
                                          .herald_prior = herald_prior,
                                          .first_target = program->open_error});
    program->open_error = program->targets.count;
    block->errors = qb_saturating_add(block->errors, 1);
    block->targets = qb_saturating_add(block->targets, length);
    return QB_OK;
}

qb_status qb_dem_store_coordinates(qb_dem_program *program, const double *values, size_t count,
                                   qb_dem_coordinates *stored) {
    *stored = (qb_dem_coordinates){program->coordinate_values.count, count};
    for (size_t k = 0; k < count; k++)
        QB_PUSH(program->coordinate_values, values[k]);
    return QB_OK;
}

void qb_dem_declare_observable(qb_dem_program *program, uint64_t index) {
    count_target(program, true, index);
}

qb_status qb_dem_declare_detector(qb_dem_program *program, uint64_t index,
                                  qb_dem_coordinates coordinates) {
    count_target(program, false, index);
    QB_PUSH(program->coordinate_steps, (qb_coordinate_step){QB_COORDINATES_DECLARE, index,
                                                            coordinates.count, coordinates.first});
    return QB_OK;
}

qb_status qb_dem_shift_detectors(qb_dem_program *program, uint64_t shift,
                                 qb_dem_coordinates coordinates) {
    innermost(program)->shift = qb_saturating_add(innermost(program)->shift, shift);
    QB_PUSH(program->coordinate_steps, (qb_coordinate_step){QB_COORDINATES_SHIFT, shift,
                                                            coordinates.count, coordinates.first});
    return QB_OK;
}

static qb_status add_error(const qb_dem_program *program, const qb_dem_step *error, uint64_t shift,
                           qb_builder *builder) {
    for (size_t k = 0; k < error->length; k++) {
        const uint32_t target = program->targets.items[error->first_target + k];
        QB_TRY(qb_builder_add_target(
            builder, target & QB_OBSERVABLE_TARGET ? target : (uint32_t)(target + shift)));
    }
    if (error->herald_prior != QB_NOT_HERALDED)
        return qb_builder_end_heralded_error(builder, error->probability, error->herald_prior);
    return qb_builder_end_error(builder, error->probability);
}

/* Each nested loop at least doubles the errors, so the limit on errors bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static qb_status run_steps(const qb_dem_program *program, size_t first, size_t count,
                           uint64_t shift, qb_builder *builder) {
    for (size_t at = first; at < first + count; at++) {
        const qb_dem_step *step = &program->steps.items[at];
        if (!step->repetitions) {
            QB_TRY(add_error(program, step, shift + step->shift, builder));
            continue;
        }
        for (uint64_t pass = 0; pass < step->repetitions; pass++)
            QB_TRY(run_steps(program, at + 1, step->length,
                             shift + step->shift + pass * step->shift_per_pass, builder));
        at += step->length;
    }
    return QB_OK;
}

static qb_status add_errors(const void *source, qb_builder *builder) {
    const qb_dem_program *program = source;
    return run_steps(program, 0, program->steps.count, 0, builder);
}

/* A DEM without coordinates leaves the model's coordinate program empty, so it takes no memory. */
static qb_status copy_coordinates(const qb_dem_program *program, qb_model *model) {
    const size_t steps = program->coordinate_steps.count, values = program->coordinate_values.count;
    if (!steps || !values)
        return QB_OK;
    qb_coordinate_program *copy = &model->coordinates;
    QB_TAKE(&model->arena, copy->steps, steps);
    QB_TAKE(&model->arena, copy->values, values);
    memcpy(copy->steps, program->coordinate_steps.items, steps * sizeof *copy->steps);
    memcpy(copy->values, program->coordinate_values.items, values * sizeof *copy->values);
    copy->num_steps = steps;
    return QB_OK;
}

qb_status qb_dem_unroll(const qb_dem_program *program, qb_model **model) {
    const qb_dem_block *file = innermost(program);
    const qb_model_size size = {file->detectors, program->observables, file->errors, file->targets};
    qb_model *built;
    QB_TRY(qb_build_model(size, add_errors, program, &built));
    const qb_status status = copy_coordinates(program, built);
    if (status == QB_OK)
        *model = built;
    else
        qb_model_free(built);
    return status;
}

void qb_dem_program_free(qb_dem_program *program) {
    free(program->steps.items);
    free(program->targets.items);
    free(program->blocks.items);
    free(program->coordinate_steps.items);
    free(program->coordinate_values.items);
}
