#include "relay/problem.h"

#include "base/bits.h"
#include "model/compact.h"
#include "stage/prior_rows.h"

#include <math.h>
#include <string.h>

static int choose_step_bits(const qb_model *model) {
    double smallest = model->num_variables ? INFINITY : 0, largest = 0;
    for (size_t v = 0; v < model->num_variables; v++) {
        smallest = fmin(smallest, model->llrs[v]);
        largest = fmax(largest, model->llrs[v]);
    }
    return qb_step_bits_for(qb_quantize(smallest), qb_quantize(largest));
}

qb_status qb_problem_init(qb_problem *problem, const qb_model *model,
                          const qb_relay_settings *settings, qb_arena *arena) {
    model = qb_graph_of(model);
    *problem = (qb_problem){model, *settings, .steps_per_unit = 1};
    if (settings->precision == QB_FIXED) {
        problem->step_bits = choose_step_bits(model);
        problem->steps_per_unit = ldexp(1, problem->step_bits);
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
        return round_float(problem, qb_float_prior(llr));
    return qb_fixed_prior(qb_quantize(llr), problem->step_bits);
}

static inline double draw_gamma(const qb_relay_settings *settings, uint64_t key, uint32_t leg,
                                size_t variable) {
    const uint64_t bits = qb_random_at(key, (uint64_t)leg << 32 | variable);
    const double uniform = (double)(int64_t)(bits >> 11) * 0x1p-53;
    const double highest = settings->highest_gamma + (leg % 2 ? 0 : settings->widening);
    return settings->lowest_gamma + (highest - settings->lowest_gamma) * uniform;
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
