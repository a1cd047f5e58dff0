#include "model/dem_program.h"

#include <stdlib.h>

static uint64_t plus(uint64_t a, uint64_t b) {
    return __builtin_add_overflow(a, b, &a) ? UINT64_MAX : a;
}

static uint64_t times(uint64_t a, uint64_t b) {
    return __builtin_mul_overflow(a, b, &a) ? UINT64_MAX : a;
}

static void raise_to(uint64_t *count, uint64_t least) {
    if (*count < least)
        *count = least;
}

static qb_dem_block *innermost(const qb_dem_program *program) {
    return &program->blocks.items[program->blocks.count - 1];
}

static uint64_t shift_within_pass(const qb_dem_block *block) {
    return plus(block->inherited_shift, block->shift);
}

/* Only blocks that hold errors and run twice or more become loops. Unrolling then takes time in
 * proportion to the errors that it yields, however the blocks are nested. */
qb_status qb_dem_open_block(qb_dem_program *program, uint64_t repetitions, size_t line) {
    const uint64_t shift = program->blocks.count ? shift_within_pass(innermost(program)) : 0;
    QB_PUSH(program->blocks, (qb_dem_block){.repetitions = repetitions,
                                            .inherited_shift = repetitions > 1 ? 0 : shift,
                                            .first_step = program->steps.count,
                                            .line = line});
    if (repetitions > 1)
        QB_PUSH(program->steps, (qb_dem_step){.repetitions = repetitions, .shift = shift});
    return QB_OK;
}

void qb_dem_close_block(qb_dem_program *program) {
    const qb_dem_block body = program->blocks.items[--program->blocks.count];
    qb_dem_block *outer = innermost(program);
    if (body.repetitions && body.detectors) {
        const uint64_t last_pass = plus(outer->shift, times(body.shift, body.repetitions - 1));
        raise_to(&outer->detectors, plus(last_pass, body.detectors));
    }
    outer->shift = plus(outer->shift, times(body.shift, body.repetitions));
    outer->errors = plus(outer->errors, times(body.errors, body.repetitions));
    outer->targets = plus(outer->targets, times(body.targets, body.repetitions));
    if (!body.repetitions || !body.errors) {
        program->steps.count = body.first_step;
    } else if (body.repetitions > 1) {
        qb_dem_step *loop = &program->steps.items[body.first_step];
        loop->length = program->steps.count - body.first_step - 1;
        loop->shift_per_pass = body.shift;
    }
}

void qb_dem_mention(qb_dem_program *program, bool observable, uint64_t index) {
    qb_dem_block *block = innermost(program);
    if (observable)
        raise_to(&program->observables, index + 1);
    else
        raise_to(&block->detectors, plus(block->shift, index + 1));
}

qb_status qb_dem_add_target(qb_dem_program *program, bool observable, uint64_t index) {
    qb_dem_mention(program, observable, index);
    /* An index that 31 bits cannot hold is past the limits, so it is never unrolled. */
    QB_PUSH(program->targets, (uint32_t)index | (observable ? QB_OBSERVABLE_TARGET : 0));
    return QB_OK;
}

qb_status qb_dem_end_error(qb_dem_program *program, double probability) {
    qb_dem_block *block = innermost(program);
    const size_t length = program->targets.count - program->open_error;
    QB_PUSH(program->steps, (qb_dem_step){.shift = shift_within_pass(block),
                                          .length = length,
                                          .probability = probability,
                                          .first_target = program->open_error});
    program->open_error = program->targets.count;
    block->errors = plus(block->errors, 1);
    block->targets = plus(block->targets, length);
    return QB_OK;
}

void qb_dem_shift_detectors(qb_dem_program *program, uint64_t shift) {
    innermost(program)->shift = plus(innermost(program)->shift, shift);
}

static qb_status add_error(const qb_dem_program *program, const qb_dem_step *error, uint64_t shift,
                           qb_builder *builder) {
    for (size_t k = 0; k < error->length; k++) {
        const uint32_t target = program->targets.items[error->first_target + k];
        QB_TRY(qb_builder_add_target(
            builder, target & QB_OBSERVABLE_TARGET ? target : (uint32_t)(target + shift)));
    }
    return qb_builder_end_error(builder, error->probability);
}

/* Each level at least doubles the errors, so their limit also bounds the recursion. */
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

qb_status qb_dem_unroll(const qb_dem_program *program, qb_model **model) {
    const qb_dem_block *file = innermost(program);
    const qb_model_size size = {file->detectors, program->observables, file->errors, file->targets};
    return qb_build_model(size, add_errors, program, model);
}

void qb_dem_program_free(qb_dem_program *program) {
    free(program->steps.items);
    free(program->targets.items);
    free(program->blocks.items);
}
