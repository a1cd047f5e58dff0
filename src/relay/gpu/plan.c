#include "relay/gpu/plan.h"

#include "base/bits.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/tables.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 256,
    WORK_PER_THREAD = 16,
    /* A second or two of a slow GPU's unit. */
    LONGEST_UNBROKEN_WORK = 2000000000,
};

qb_status qb_plan_define(qb_plan *plan, const qb_define *defines, size_t count) {
    for (const qb_define *each = defines; each < defines + count; each++)
        QB_TRY(qb_text_append(&plan->defines, "#define %s %zu\n", each->name, each->value));
    return QB_OK;
}

static qb_status place(qb_plan *plan, const char *name, size_t *used, size_t bytes) {
    QB_TRY(qb_text_append(&plan->defines, "#define %s_AT %zu\n", name, *used));
    *used += qb_round_up(bytes, ALIGNMENT);
    return QB_OK;
}

qb_status qb_plan_add_table(qb_plan *plan, const char *name, const void *data, size_t bytes) {
    plan->tables[plan->num_tables++] = (qb_gpu_table){(void *)data, bytes, plan->table_bytes};
    return place(plan, name, &plan->table_bytes, bytes);
}

qb_status qb_plan_add_scratch(qb_plan *plan, const char *name, size_t bytes) {
    return place(plan, name, &plan->scratch_bytes, bytes);
}

static size_t scaling_of(const qb_settings *settings) {
    if (settings->scale == 0)
        return QB_SCALED_BY_ITERATION;
    return settings->scale == 1 ? QB_UNSCALED : QB_SCALED;
}

static qb_status define_word(qb_plan *plan, const char *name, qb_precision precision,
                             double value) {
    return qb_text_append(&plan->defines, "#define %s ((word)0x%llxUL)\n", name,
                          (unsigned long long)qb_word_encode(precision, value));
}

static qb_status define_problem(qb_plan *plan, const qb_problem *problem) {
    const qb_settings *settings = &problem->settings;
    const qb_precision precision = settings->precision;
    const qb_define defines[] = {
        {"SCALAR_BITS", 8 * qb_scalar_bytes(precision)},
        {"THREADS", plan->shape.threads},
        {"GROUPS_PER_UNIT", plan->shape.groups_per_unit},
        {"LOCAL_BYTES", plan->local_bytes},
        {"SHOT_BYTES", qb_bytes_for(problem->model->num_detectors)},
        {"OBSERVABLE_WORDS", qb_divide_up(problem->model->num_observables, 32)},
        {"HAS_MEMORY", qb_has_memory(settings)},
        {"ADAPTIVE", settings->agreeing_quota != UINT32_MAX},
        {"AVERAGING", settings->averages_posteriors},
        {"EARLY_EXIT", settings->early_exit},
        {"SCALING", scaling_of(settings)},
        {"LAST_SCALE", QB_SCALE_STEPS - 1},
    };
    QB_TRY(qb_plan_define(plan, defines, QB_COUNT_OF(defines)));
    QB_TRY(define_word(plan, "ONE", precision, 1));
    QB_TRY(define_word(plan, "SCALE", precision, qb_scale(problem, 0)));
    QB_TRY(define_word(plan, "AVERAGE_SHARE", precision, qb_average_share(problem)));
    QB_TRY(define_word(plan, "MESSAGE_LIMIT", precision, problem->message_limit));
    return define_word(plan, "POSTERIOR_LIMIT", precision, problem->posterior_limit);
}

size_t qb_iteration_work(const qb_problem *problem, const qb_shape *shape) {
    return shape->groups_per_unit * qb_word_lanes(problem->settings.precision) *
           (problem->model->num_edges + problem->model->num_detectors +
            WORK_PER_THREAD * shape->threads);
}

/* The resident kernel cannot end a launch within a shot. */
static bool could_wake_watchdog(const qb_plan *plan, const qb_problem *problem,
                                const qb_gpu_limits *limits) {
    return limits->has_watchdog &&
           qb_most_iterations(&problem->settings) * qb_iteration_work(problem, &plan->shape) >
               LONGEST_UNBROKEN_WORK;
}

/* A wish for a resident kernel that does not serve says nothing about the tiled one. */
static qb_status lay_out(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                         const qb_shape *wish) {
    if (wish->tiled == 1)
        return qb_plan_tiled(plan, problem, limits, wish);
    const qb_status status = qb_plan_resident(plan, problem, limits, wish);
    if (status == QB_OK ? !could_wake_watchdog(plan, problem, limits)
                        : status != QB_ERROR_UNSUPPORTED)
        return status;
    const qb_shape open = qb_open_shape();
    qb_plan_free(plan);
    return qb_plan_tiled(plan, problem, limits, wish->tiled == 0 ? &open : wish);
}

qb_status qb_plan_init(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                       const qb_shape *wish) {
    QB_REQUIRE(limits->has_float64 || problem->settings.precision != QB_FLOAT64,
               QB_ERROR_UNSUPPORTED,
               "this device has no double precision; use precision fixed or float32, or backend "
               "cpu for float64");
    QB_TRY(lay_out(plan, problem, limits, wish));
    QB_TRY(qb_add_variable_tables(plan, problem));
    plan->gammas_offset = plan->table_bytes;
    QB_TRY(place(plan, "GAMMAS", &plan->table_bytes,
                 (problem->settings.later_legs + (size_t)1) * qb_leg_bytes(plan, problem)));
    return define_problem(plan, problem);
}

void qb_plan_free(qb_plan *plan) {
    free(plan->defines.items);
    qb_arena_free(&plan->arena);
    *plan = (qb_plan){0};
}

qb_gpu_program qb_plan_program(const qb_plan *plan) {
    return (qb_gpu_program){plan->defines.items, plan->source, plan->shape.threads,
                            plan->shape.groups_per_unit, plan->local_bytes};
}
