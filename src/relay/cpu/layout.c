#include "relay/cpu/layout.h"

#include "base/progress.h"

#include <math.h>
#include <string.h>

enum { WINDOW = 2048, GAMMA_TABLE_BYTES = 12 << 20, MOST_TABLED_LEGS = 1024 };

/* In fixed, a gamma or a scale is stored in units of 2^-15, as multiply_rounding expects. */
static const double FACTOR_UNITS = 1 << 15;

static void store(const qb_cpu_layout *layout, void *table, size_t index, double value) {
    switch (layout->problem->settings.precision) {
    case QB_FIXED:
        ((int16_t *)table)[index] = (int16_t)value;
        break;
    case QB_FLOAT32:
        ((float *)table)[index] = (float)value;
        break;
    case QB_FLOAT64:
        ((double *)table)[index] = value;
    }
}

static void store_factor(const qb_cpu_layout *layout, void *table, size_t index, double factor) {
    store(layout, table, index, layout->number_bytes == 1 ? factor * FACTOR_UNITS : factor);
}

static void work_out_gammas(const qb_cpu_layout *layout, uint32_t leg, size_t first, size_t count,
                            void *room) {
    const size_t variables = layout->problem->model->num_variables;
    for (size_t k = 0; k < count; k++)
        store_factor(layout, room, k,
                     first + k < variables
                         ? qb_gamma(layout->problem, leg, layout->variables[first + k])
                         : 0);
}

const void *qb_cpu_gammas(const qb_cpu_layout *layout, uint32_t leg, size_t first, size_t count,
                          void *room) {
    if (leg < layout->tabled_legs)
        return (char *)layout->gammas +
               (leg * layout->padded_variables + first) * layout->sum_bytes;
    work_out_gammas(layout, leg, first, count, room);
    return room;
}

static qb_status place_variables(qb_cpu_layout *layout, const qb_model *model, qb_arena *arena) {
    const size_t count = model->num_variables;
    QB_TAKE(arena, layout->variables, count);
    QB_TAKE(arena, layout->weights, count);
    QB_TAKE(arena, layout->classes, count);
    QB_TAKE(arena, layout->checks.starts, count + 1);
    QB_TAKE(arena, layout->checks.items, model->num_edges);
    QB_TAKE(arena, layout->runs, count);
    for (size_t first = 0; first < count; first += WINDOW)
        QB_TRY(qb_sort_by_length(model->checks, first, qb_min(WINDOW, count - first),
                                 layout->variables + first));
    qb_run *run = NULL;
    for (uint32_t position = 0; position < count; position++) {
        QB_TRY(qb_poll_at(position));
        const uint32_t variable = layout->variables[position];
        const uint32_t degree = qb_list_length(model->checks, variable);
        memcpy(layout->checks.items + layout->checks.starts[position],
               model->checks.items + model->checks.starts[variable], degree * sizeof(uint32_t));
        layout->checks.starts[position + 1] = layout->checks.starts[position] + degree;
        layout->weights[position] = model->weights[variable];
        layout->classes[position] = model->classes[variable];
        layout->max_degree = qb_max(layout->max_degree, degree);
        if (!run || run->degree != degree || run->count == QB_LONGEST_RUN)
            *(run = &layout->runs[layout->num_runs++]) = (qb_run){position, 0, degree};
        run->count++;
    }
    return QB_OK;
}

static qb_status take_numbers(const qb_cpu_layout *layout, qb_arena *arena, void **table,
                              size_t count) {
    *table = qb_arena_take(arena, count, layout->sum_bytes);
    return *table ? QB_OK : QB_ERROR_MEMORY;
}

static qb_status make_priors(qb_cpu_layout *layout, const qb_model *model, qb_arena *arena) {
    const qb_problem *problem = layout->problem;
    double *minima;
    QB_TRY(take_numbers(layout, arena, &layout->priors, layout->padded_variables));
    QB_TRY(take_numbers(layout, arena, &layout->prior_minima, 2 * model->num_detectors));
    QB_TAKE(arena, minima, 2 * model->num_detectors);
    for (size_t k = 0; k < 2 * model->num_detectors; k++) {
        QB_TRY(qb_poll_at(k));
        minima[k] = problem->message_limit;
    }
    for (size_t position = 0; position < model->num_variables; position++) {
        QB_TRY(qb_poll_at(position));
        const double prior = qb_prior(problem, layout->variables[position]);
        const uint32_t *starts = layout->checks.starts;
        store(layout, layout->priors, position, prior);
        for (uint32_t edge = starts[position]; edge < starts[position + 1]; edge++) {
            double *two = minima + 2 * (size_t)layout->checks.items[edge];
            two[1] = fmin(two[1], fmax(two[0], prior));
            two[0] = fmin(two[0], prior);
        }
    }
    /* Padding needs a positive prior, so that it never flips. */
    for (size_t position = model->num_variables; position < layout->padded_variables; position++)
        store(layout, layout->priors, position, 1);
    for (size_t k = 0; k < 2 * model->num_detectors; k++)
        store(layout, layout->prior_minima, k, minima[k]);
    return QB_OK;
}

/* Makes the tables of gammas and scales. If the gammas of all legs would take too much memory, the
 * table has the early legs, which are short and frequent and so gain the most. */
static qb_status make_factors(qb_cpu_layout *layout, qb_arena *arena) {
    const size_t leg_bytes = layout->padded_variables * layout->sum_bytes;
    layout->tabled_legs = qb_min(
        layout->problem->settings.stop.later_legs + 1,
        qb_min(qb_max(GAMMA_TABLE_BYTES / qb_max(leg_bytes, 1), QB_EARLY_LEGS), MOST_TABLED_LEGS));
    QB_TRY(take_numbers(layout, arena, &layout->gammas,
                        layout->tabled_legs * layout->padded_variables));
    for (uint32_t leg = 0; leg < layout->tabled_legs; leg++)
        for (size_t first = 0; first < layout->padded_variables; first += WINDOW) {
            QB_TRY(qb_poll());
            work_out_gammas(layout, leg, first, qb_min(WINDOW, layout->padded_variables - first),
                            (char *)layout->gammas + leg * leg_bytes + first * layout->sum_bytes);
        }
    if (layout->number_bytes == 1) {
        QB_TAKE(arena, layout->early_gammas, layout->padded_variables * QB_EARLY_LEGS);
        for (size_t position = 0; position < layout->padded_variables; position++) {
            QB_TRY(qb_poll_at(position));
            for (size_t leg = 0; leg < qb_min(layout->tabled_legs, QB_EARLY_LEGS); leg++)
                layout->early_gammas[position * QB_EARLY_LEGS + leg] =
                    ((int16_t *)layout->gammas)[leg * layout->padded_variables + position];
        }
    }
    QB_TRY(take_numbers(layout, arena, &layout->average_share, 1));
    store_factor(layout, layout->average_share, 0, qb_average_share(layout->problem));
    QB_TRY(take_numbers(layout, arena, &layout->scales, QB_SCALE_STEPS));
    for (uint32_t iteration = 0; iteration < QB_SCALE_STEPS; iteration++)
        store_factor(layout, layout->scales, iteration, qb_scale(layout->problem, iteration));
    return QB_OK;
}

/* Sizes a side whose nodes are listed in `order`. The degrees fall within each window and a group
 * never spans two windows, so a group's first node has its highest degree. */
static qb_status size_side(qb_side *side, qb_lists lists, const uint32_t *order, size_t count,
                           size_t lanes, qb_arena *arena) {
    side->groups = qb_divide_up(count, lanes);
    QB_TAKE(arena, side->starts, side->groups + 1);
    size_t vectors = 0;
    for (size_t group = 0; group < side->groups; group++) {
        vectors += qb_list_length(lists, order[group * lanes]);
        QB_REQUIRE(vectors < UINT32_MAX / lanes, QB_ERROR_UNSUPPORTED,
                   "padded to whole vectors, the model has over 2^32 edges");
        side->starts[group + 1] = (uint32_t)vectors;
    }
    QB_TAKE(arena, side->sources, vectors * lanes);
    return QB_OK;
}

static qb_status point_at_padding(const qb_side *side, const qb_side *other, size_t lanes) {
    const uint32_t padding = (uint32_t)(other->starts[other->groups] * lanes);
    for (size_t k = 0, count = side->starts[side->groups] * lanes; k < count; k++) {
        QB_TRY(qb_poll_at(k));
        side->sources[k] = padding;
    }
    return QB_OK;
}

static qb_status make_sides(qb_cpu_layout *layout, const qb_model *model, qb_arena *arena) {
    const size_t lanes = layout->lanes, checks = model->num_detectors;
    qb_side *variable_side = &layout->variable_side, *check_side = &layout->check_side;
    uint32_t *next_places; /* For each check, the index at which its next message goes. */
    QB_TAKE(arena, layout->checks_by_degree, checks);
    QB_TAKE(arena, next_places, checks);
    QB_TRY(qb_sort_by_length(model->check_edges, 0, checks, layout->checks_by_degree));
    QB_TRY(
        size_side(check_side, model->check_edges, layout->checks_by_degree, checks, lanes, arena));
    QB_TRY(size_side(variable_side, model->checks, layout->variables, model->num_variables, lanes,
                     arena));
    QB_TRY(point_at_padding(variable_side, check_side, lanes));
    QB_TRY(point_at_padding(check_side, variable_side, lanes));
    for (size_t row = 0; row < checks; row++)
        next_places[layout->checks_by_degree[row]] =
            (uint32_t)(check_side->starts[row / lanes] * lanes + row % lanes);
    for (size_t seat = 0; seat < layout->padded_variables; seat++) {
        QB_TRY(qb_poll_at(seat));
        const size_t lane = seat % lanes, position = seat - lane + qb_sum_slot(layout, lane);
        if (position >= model->num_variables)
            continue;
        const uint32_t *its_checks = layout->checks.items + layout->checks.starts[position];
        for (size_t k = 0; k < qb_list_length(layout->checks, position); k++) {
            const size_t place = (variable_side->starts[seat / lanes] + k) * lanes + lane;
            variable_side->sources[place] = next_places[its_checks[k]];
            check_side->sources[next_places[its_checks[k]]] = (uint32_t)place;
            next_places[its_checks[k]] += (uint32_t)lanes;
        }
    }
    return QB_OK;
}

qb_status qb_cpu_layout_init(qb_cpu_layout *layout, const qb_problem *problem, size_t lanes,
                             qb_arena *arena) {
    const qb_precision precision = problem->settings.precision;
    const size_t bytes = precision == QB_FIXED ? 1 : precision == QB_FLOAT32 ? 4 : 8;
    *layout = (qb_cpu_layout){problem, lanes, bytes, qb_max(bytes, 2),
                              qb_round_up(problem->model->num_variables, lanes)};
    QB_TRY(place_variables(layout, problem->model, arena));
    QB_TRY(make_priors(layout, problem->model, arena));
    QB_TRY(make_factors(layout, arena));
    return make_sides(layout, problem->model, arena);
}
