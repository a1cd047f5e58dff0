/* A shot per lane. One sweep over the variables is a whole iteration: each edge keeps only its last
 * message to the check, from which the check's answer is rebuilt, and the new message goes straight
 * into the check's next minima. The large arrays are thus streamed once, in order. */
#ifndef QB_CPU_TOGETHER_H
#define QB_CPU_TOGETHER_H

#include "cpu/lanes.h"
#include "cpu/rules.h"

typedef struct check_state {
    answers said;
    minima heard;
} check_state;

typedef struct variable_state {
    sums posterior, gamma;
} variable_state;

typedef struct together {
    const qb_cpu_layout *layout;
    check_state *checks;
    variable_state *variables;
    vec *messages, *spare;
} together;

static qb_status create_together(const qb_cpu_layout *layout, qb_arena *arena, void **state) {
    const qb_model *model = layout->problem->model;
    together *self;
    QB_TAKE(arena, self, 1);
    self->layout = layout;
    QB_TAKE(arena, self->checks, model->num_detectors);
    QB_TAKE(arena, self->variables, model->num_variables);
    QB_TAKE(arena, self->messages, model->num_edges);
    QB_TAKE(arena, self->spare, layout->max_degree);
    *state = self;
    return QB_OK;
}

/* A lane that starts a leg has heard the priors. */
static void conclude_checks(const together *self, const qb_lanes *lanes, bits restart) {
    const qb_cpu_layout *layout = self->layout;
    const sum_number *prior_minima = layout->prior_minima;
    const vec limit = splat((number)layout->problem->message_limit);
    const bool scaled = layout->problem->settings.scale != 1;
    sums scale = splat_sums(scale_at(layout, 0));
    if (layout->problem->settings.scale == 0)
        FOR_EACH_LANE {
            ((sum_number *)&scale)[qb_sum_slot(layout, lane)] =
                scale_at(layout, lanes->lane[lane].iteration);
        }
    const uint64_t *syndromes = lanes->syndromes;
    check_state *check = self->checks;
    for (size_t c = 0, count = layout->problem->model->num_detectors; c < count; c++, check++) {
        const minima heard = {
            choose(restart, splat((number)prior_minima[2 * c]), check->heard.smallest),
            choose(restart, splat((number)prior_minima[2 * c + 1]), check->heard.second),
            (vec)((bits)check->heard.signs & ~restart)};
        check->said = conclude(heard, mask_of(syndromes[c]), scaled ? &scale : NULL);
        check->heard = nothing_heard(limit);
    }
}

static void change_gammas(const together *self, const qb_lanes *lanes, uint64_t changing,
                          qb_run run) {
    QB_FOR_EACH_LANE_IN(changing, lane) {
        sum_number room[QB_LONGEST_RUN];
        const sum_number *gammas =
            qb_cpu_gammas(self->layout, lanes->lane[lane].outcome.legs, run.first, run.count, room);
        const size_t slot = qb_sum_slot(self->layout, lane);
        variable_state *variables = self->variables + run.first;
        UNROLL
        for (size_t k = 0; k < run.count; k++)
            ((sum_number *)&variables[k].gamma)[slot] = gammas[k];
    }
}

/* What stays the same throughout a sweep. */
typedef struct sweep {
    bits new_legs;
    sums new_shots, posterior_limit;
    uint64_t running;
} sweep;

INLINE qb_flip *sweep_run(const together *self, const sweep *shared, qb_run run, size_t degree,
                          bool remember, qb_flip *flip) {
    const sweep now = *shared;
    const size_t first_edge = self->layout->checks.starts[run.first];
    const uint32_t *edges = self->layout->checks.items + first_edge;
    const sum_number *priors = self->layout->priors;
    check_state *const all_checks = self->checks;
    variable_state *const variables = self->variables;
    vec *stored = self->messages + first_edge, few[UNROLLED_DEGREE], few_spare[UNROLLED_DEGREE];
    const bool unrolled = __builtin_constant_p(degree);
    for (size_t v = run.first; v < run.first + run.count; v++, edges += degree, stored += degree) {
        vec *messages = unrolled ? few : stored;
        const vec prior = splat((number)priors[v]);
        UNROLL
        for (size_t k = 0; k < degree; k++)
            messages[k] = answer(&all_checks[edges[k]].said, choose(now.new_legs, prior, stored[k]));
        sums total = splat_sums(priors[v]);
        if (remember)
            total = bias_of(total, variables[v].gamma,
                            choose_sums(now.new_shots, total, variables[v].posterior));
        const uint64_t flipped =
            exchange(&total, messages, degree, unrolled ? few_spare : self->spare) & now.running;
        if (remember)
            variables[v].posterior = clamp(total, now.posterior_limit);
        UNROLL
        for (size_t k = 0; k < degree; k++)
            hear(&all_checks[edges[k]].heard, stored[k] = messages[k]);
        /* No branch: whether any lane flips is hard to predict. */
        *flip = (qb_flip){flipped, v};
        flip += flipped != 0;
    }
    return flip;
}

static qb_flip *sweep_any_run(const together *self, const sweep *now, qb_run run, bool remember,
                              qb_flip *flip) {
    switch (run.degree) {
#define CASE(degree)                                                                               \
    case degree:                                                                                   \
        return remember ? sweep_run(self, now, run, degree, true, flip)                            \
                        : sweep_run(self, now, run, degree, false, flip);
        FOR_EACH_UNROLLED_DEGREE(CASE)
#undef CASE
    default:
        return sweep_run(self, now, run, run.degree, remember, flip);
    }
}

static void iterate_together(void *state, qb_lanes *lanes, uint64_t running, bool remember) {
    const together *self = state;
    const qb_cpu_layout *layout = self->layout;
    /* Idle lanes start afresh every time, so their numbers stay ordinary and cost no extra time. */
    const sweep now = {mask_of(lanes->new_legs | ~running),
                       to_sums((vec)mask_of(lanes->new_shots | ~running)),
                       splat_sums((sum_number)layout->problem->posterior_limit), running};
    conclude_checks(self, lanes, now.new_legs);
    qb_flip *flip = lanes->flips;
    for (const qb_run *run = layout->runs; run < layout->runs + layout->num_runs; run++) {
        if (remember)
            change_gammas(self, lanes, lanes->new_legs & running, *run);
        flip = sweep_any_run(self, &now, *run, remember, flip);
    }
    lanes->num_flips = (size_t)(flip - lanes->flips);
}

INLINE sum_number posterior_at(const together *self, size_t position, size_t lane) {
    return ((const sum_number *)&self->variables[position].posterior)[qb_sum_slot(self->layout, lane)];
}

static void read_together(const void *state, size_t lane, double *posteriors) {
    const together *self = state;
    for (size_t position = 0; position < self->layout->problem->model->num_variables; position++)
        posteriors[self->layout->variables[position]] = posterior_at(self, position, lane);
}

#endif
