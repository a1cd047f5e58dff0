#include "relay/problem.h"

#include "base/bits.h"
#include "model/compact.h"

#include <math.h>
#include <string.h>

/* A prior of exactly 0 would count as a flip even in a shot with no detection events. */
static const double SMALLEST_FLOAT_PRIOR = 0x1p-16;

/* USUAL_STEPS is the fixed precision's usual number of steps in a log-likelihood ratio of 1. With
 * 8, messages saturate sooner, and failures measured 1% to 3% more frequent. */
enum { USUAL_STEPS = 4, MOST_STEPS = 1024, COARSE_PRIOR = 8, CRAMPED_PRIOR = 32 };

/* Min-sum does not depend on the unit of its messages, so the step can suit the model. If all
 * errors are very rare or all are very likely, another power of two leaves the priors both
 * resolution and room to grow. The extreme priors decide, because many errors of p = 1/2, or of p
 * near 0, pull a median away from the errors that matter, which gives wrong answers on small
 * models. */
static double choose_steps_per_unit(const qb_model *model) {
    double steps = USUAL_STEPS, smallest = model->num_variables ? INFINITY : 0, largest = 0;
    for (size_t v = 0; v < model->num_variables; v++) {
        smallest = fmin(smallest, model->llrs[v]);
        largest = fmax(largest, model->llrs[v]);
    }
    while (smallest * steps > CRAMPED_PRIOR)
        steps /= 2;
    while (largest * steps < COARSE_PRIOR && steps < MOST_STEPS)
        steps *= 2;
    return steps;
}

qb_status qb_problem_init(qb_problem *problem, const qb_model *model,
                          const qb_relay_settings *settings, qb_arena *arena) {
    model = qb_graph_of(model);
    *problem = (qb_problem){model, *settings, .steps_per_unit = 1};
    if (settings->precision == QB_FIXED) {
        problem->steps_per_unit = choose_steps_per_unit(model);
        problem->message_limit = QB_FIXED_MESSAGE_LIMIT;
        problem->posterior_limit = QB_FIXED_POSTERIOR_LIMIT;
    } else {
        /* This is about the largest limit at which the sum of the messages stays finite at a
         * variable of the highest allowed degree. */
        problem->message_limit = settings->precision == QB_FLOAT32 ? 0x1p100 : 0x1p996;
        problem->posterior_limit = 16 * problem->message_limit;
    }
    const qb_table given = settings->explicit_gammas;
    if (given.rows) {
        QB_REQUIRE(given.columns == model->num_errors, QB_ERROR_INVALID,
                   "explicit_gammas has %zu columns, but the model has %zu errors", given.columns,
                   model->num_errors);
        QB_TAKE(arena, problem->settings.explicit_gammas.values, given.rows * given.columns);
        memcpy(problem->settings.explicit_gammas.values, given.values,
               given.rows * given.columns * sizeof *given.values);
    }
    return QB_OK;
}

qb_problem qb_problem_cut_short(const qb_problem *problem, size_t later_legs, size_t iterations) {
    qb_problem brief = *problem;
    qb_relay_settings *settings = &brief.settings;
    settings->stop.later_legs = (uint32_t)qb_min(settings->stop.later_legs, later_legs);
    settings->stop.first_leg_iterations =
        (uint32_t)qb_min(settings->stop.first_leg_iterations, iterations);
    settings->stop.later_leg_iterations =
        (uint32_t)qb_min(settings->stop.later_leg_iterations, iterations);
    return brief;
}

static double round_float(const qb_problem *problem, double value) {
    return problem->settings.precision == QB_FLOAT32 ? (float)value : value;
}

/* Rounds a gamma or a scale to the problem's precision. In fixed, that is the nearest odd multiple
 * of 1/2048 below 1. */
static inline double round_factor(const qb_problem *problem, double factor) {
    if (problem->settings.precision != QB_FIXED)
        return round_float(problem, factor);
    /* Rounds down without floor(), which is slow where the build cannot assume SSE4.1. */
    const double halves = factor * (QB_FIXED_FACTOR_UNITS / 2.0);
    const double cut = (int)halves, odd = 2 * cut + (cut > halves ? -1 : 1);
    return (odd < QB_FIXED_FACTOR_UNITS - 1 ? odd : QB_FIXED_FACTOR_UNITS - 1) /
           QB_FIXED_FACTOR_UNITS;
}

double qb_prior(const qb_problem *problem, size_t variable) {
    const double llr = problem->model->llrs[variable];
    if (problem->settings.precision != QB_FIXED)
        return round_float(problem, fmax(llr, SMALLEST_FLOAT_PRIOR));
    return fmin(fmax(round(llr * problem->steps_per_unit), 1), QB_FIXED_MESSAGE_LIMIT);
}

static inline double draw_gamma(const qb_relay_settings *settings, uint64_t key, uint32_t leg,
                                size_t variable) {
    const uint64_t bits = qb_random_at(key, (uint64_t)leg << 32 | variable);
    const double uniform = (double)(int64_t)(bits >> 11) * 0x1p-53;
    return settings->lowest_gamma + (settings->highest_gamma - settings->lowest_gamma) * uniform;
}

double qb_gamma(const qb_problem *problem, uint32_t leg, size_t variable) {
    const qb_relay_settings *settings = &problem->settings;
    const qb_table *table = &settings->explicit_gammas;
    if (leg == 0)
        return round_factor(problem, settings->first_gamma);
    if (table->rows)
        return round_factor(problem, table->values[leg % table->rows * table->columns +
                                                   problem->model->likeliest_errors[variable]]);
    return round_factor(problem, draw_gamma(settings, qb_mix(settings->seed), leg, variable));
}

void qb_gammas(const qb_problem *problem, uint32_t leg, const uint32_t *variables, size_t count,
               double *gammas) {
    const qb_problem unaliased = *problem;
    if (leg == 0 || problem->settings.explicit_gammas.rows) {
        for (size_t k = 0; k < count; k++)
            gammas[k] = qb_gamma(problem, leg, variables[k]);
        return;
    }
    const uint64_t key = qb_mix(problem->settings.seed);
    for (size_t k = 0; k < count; k++)
        gammas[k] =
            round_factor(&unaliased, draw_gamma(&unaliased.settings, key, leg, variables[k]));
}

double qb_scale(const qb_problem *problem, uint32_t iteration) {
    const double scale = problem->settings.scale;
    const int step = (int)qb_min(iteration, QB_SCALE_STEPS - 1);
    return round_factor(problem, scale != 0 ? scale : 1 - ldexp(0.5, -step));
}

double qb_average_share(const qb_problem *problem) {
    return round_factor(problem, 0.125);
}
