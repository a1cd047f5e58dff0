#include "relay/gpu/planner.h"

#include "relay/gpu/resident/plan.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/tables.h"
#include "relay/gpu/tiled/plan.h"

enum {
    WORK_PER_THREAD = 16, /* An iteration's fixed cost for each thread, in edge updates. */
    /* This many edge updates take a slow GPU's unit a second or two. */
    LONGEST_UNBROKEN_WORK = 2000000000,
};

static size_t scaling_of(const qb_relay_settings *settings) {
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
    const qb_relay_settings *settings = &problem->settings;
    const qb_precision precision = settings->precision;
    const qb_define defines[] = {
        {"SCALAR_BITS", 8 * qb_scalar_bytes(precision)},
        {"THREADS", qb_group_threads(&plan->shape)},
        {"BLOCKS", qb_blocks_of(&plan->shape)},
        {"GROUPS_PER_UNIT", plan->shape.groups_per_unit},
        {"LOCAL_BYTES", plan->local_bytes},
        {"SHOT_BYTES", qb_bytes_for(problem->model->num_detectors)},
        {"OBSERVABLE_WORDS", qb_divide_up(problem->model->num_observables, 32)},
        {"HAS_MEMORY", qb_has_memory(settings)},
        {"QB_ADAPTIVE", settings->stop.agreeing_quota != UINT32_MAX},
        {"QB_TIMED", qb_is_timed(settings)},
        {"AVERAGING", settings->averages_posteriors},
        {"SHOT_PRIORS", settings->has_shot_priors},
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
           ((problem->model->num_edges + problem->model->num_detectors) / qb_blocks_of(shape) +
            WORK_PER_THREAD * shape->threads);
}

/* A watchdog kills a launch that runs too long. The resident kernel cannot end a launch in the
 * middle of a shot, so its longest possible shot must be short enough. */
static bool could_wake_watchdog(const qb_plan *plan, const qb_problem *problem,
                                const qb_gpu_limits *limits) {
    return limits->has_watchdog &&
           qb_most_iterations(&problem->settings) * qb_iteration_work(problem, &plan->shape) >
               LONGEST_UNBROKEN_WORK;
}

/* If the wish names the resident kernel and that cannot serve, the wish's other choices were not
 * meant for the tiled kernel, which then gets its built-in shape. */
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
    qb_gpu_limits held = *limits;
    if (wish->local_kib != QB_OPEN)
        held.group_local_bytes = qb_min(held.group_local_bytes, 1024 * wish->local_kib);
    QB_TRY(lay_out(plan, problem, &held, wish));
    QB_TRY(qb_add_variable_tables(plan, problem));
    const size_t legs = problem->settings.stop.later_legs + (size_t)1;
    QB_TRY(qb_plan_add_gammas(plan, legs * qb_leg_bytes(plan, problem)));
    return define_problem(plan, problem);
}
