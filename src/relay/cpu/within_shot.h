/* The method that decodes one shot, with a check or a variable in each lane. The checks and the
 * variables each keep the messages in an order of their own, which qb_side describes. Before each
 * half of an iteration the messages are copied one by one into that side's order, and those copies
 * take most of the time. */
#ifndef QB_RELAY_CPU_WITHIN_SHOT_H
#define QB_RELAY_CPU_WITHIN_SHOT_H

#include "relay/cpu/lanes.h"
#include "relay/cpu/rules.h"

#include <string.h>

typedef struct within_shot {
    const qb_cpu_layout *layout;
    vec *at_checks, *at_variables, *spare;
    bits *fired; /* For each group of checks, a mask of those that have a detection event. */
    sums *posteriors, *room; /* Each has an entry for each group of variables. */
    sums *reported;     /* What records get: `posteriors` itself, or an array of their averages. */
    const sums *gammas; /* The present leg's gammas, in the layout's table or in `room`. */
    const sums *priors; /* The layout's, or `own_priors` if shots have their own. */
    sums *own_priors;
} within_shot;

static qb_status create_within_shot(const qb_cpu_layout *layout, qb_arena *arena, void **state) {
    const qb_side *checks = &layout->check_side, *variables = &layout->variable_side;
    within_shot *self;
    QB_TAKE(arena, self, 1);
    self->layout = layout;
    QB_TAKE(arena, self->at_checks, checks->starts[checks->groups] + 1);
    QB_TAKE(arena, self->at_variables, variables->starts[variables->groups] + 1);
    QB_TAKE(arena, self->spare, layout->max_degree);
    QB_TAKE(arena, self->fired, checks->groups);
    QB_TAKE(arena, self->posteriors, variables->groups);
    self->reported = self->posteriors;
    if (layout->problem->settings.averages_posteriors)
        QB_TAKE(arena, self->reported, variables->groups);
    QB_TAKE(arena, self->room, variables->groups);
    self->priors = layout->priors;
    if (layout->problem->settings.has_shot_priors) {
        QB_TAKE(arena, self->own_priors, variables->groups);
        self->priors = memcpy(self->own_priors, layout->priors, variables->groups * sizeof(sums));
    }
    /* Padding must change no result, so it sends a check the largest message. It sends a variable
     * 0, which the last vector of at_checks already holds. */
    self->at_variables[variables->starts[variables->groups]] =
        splat((number)layout->problem->message_limit);
    *state = self;
    return QB_OK;
}

/* Copies the other side's messages into this side's order. Packing the bytes into words before
 * storing them measured no faster. */
static void fetch(const qb_side *side, vec *to, const vec *from) {
    const uint32_t *restrict sources = side->sources;
    const number *restrict numbers = (const number *)from;
    number *restrict place = (number *)to;
    for (size_t left = side->starts[side->groups]; left--; place += LANES, sources += LANES) {
        FOR_EACH_LANE {
            place[lane] = numbers[sources[lane]];
        }
    }
}

static void start_lone_leg(within_shot *self, const qb_lanes *lanes, size_t lane) {
    const qb_cpu_layout *layout = self->layout;
    const qb_side *side = &layout->variable_side;
    const sums *priors = self->priors;
    const uint32_t *own_row = lanes->lane[lane].priors;
    for (size_t position = 0; own_row && position < layout->problem->model->num_variables;
         position++)
        ((sum_number *)self->own_priors)[position] =
            (sum_number)own_prior(own_row, lanes->prior_layout, layout->variables[position]);
    self->gammas =
        qb_cpu_gammas(layout, lanes->lane[lane].leg, 0, layout->padded_variables, self->room);
    for (size_t group = 0; group < side->groups; group++)
        for (size_t k = side->starts[group]; k < side->starts[group + 1]; k++)
            self->at_variables[k] = to_vec(priors[group]);
    if (lanes->new_shots >> lane & 1)
        for (size_t group = 0; group < side->groups; group++)
            self->posteriors[group] = self->reported[group] = priors[group];
    for (size_t row = 0; row < layout->problem->model->num_detectors; row++)
        ((number_bits *)self->fired)[row] =
            lanes->syndromes[layout->checks_by_degree[row]] >> lane & 1 ? -1 : 0;
}

static void update_lone_checks(const within_shot *self, uint32_t iteration) {
    const qb_problem *problem = self->layout->problem;
    const qb_side side = self->layout->check_side;
    const sums scale = splat_sums(scale_at(self->layout, iteration));
    vec *messages = self->at_checks;
    fetch(&side, messages, self->at_variables);
    for (size_t group = 0; group < side.groups; group++) {
        const size_t first = side.starts[group], end = side.starts[group + 1];
        minima heard = nothing_heard(splat((number)problem->message_limit));
        for (size_t k = first; k < end; k++)
            hear(&heard, messages[k]);
        const answers said =
            conclude(heard, self->fired[group], problem->settings.scale != 1 ? &scale : NULL);
        for (size_t k = first; k < end; k++)
            messages[k] = answer(&said, messages[k]);
    }
}

static void iterate_within_shot(void *state, qb_lanes *lanes, uint64_t running, bool remember) {
    within_shot *self = state;
    const qb_cpu_layout *layout = self->layout;
    const size_t lane = (size_t)__builtin_ctzll(running);
    if (lanes->new_legs & running)
        start_lone_leg(self, lanes, lane);
    update_lone_checks(self, lanes->lane[lane].iteration);

    const qb_side side = layout->variable_side;
    const sums *priors = self->priors;
    const sums limit = splat_sums((sum_number)layout->problem->posterior_limit);
    fetch(&side, self->at_variables, self->at_checks);
    lanes->num_flips = 0;
    for (size_t group = 0; group < side.groups; group++) {
        sums total = remember ? bias_of(priors[group], self->gammas[group], self->posteriors[group])
                              : priors[group];
        const uint64_t flipped = exchange(&total, self->at_variables + side.starts[group],
                                          side.starts[group + 1] - side.starts[group], self->spare);
        self->posteriors[group] = clamp(total, limit);
        if (self->reported != self->posteriors)
            self->reported[group] =
                average_after(layout, self->reported[group], self->posteriors[group]);
        QB_FOR_EACH_LANE_IN(flipped, seat) {
            lanes->flips[lanes->num_flips++] =
                (qb_flip){running, group * LANES + qb_sum_slot(layout, seat)};
        }
    }
}

static void read_within_shot(const void *state, size_t lane, void *posteriors) {
    const within_shot *self = state;
    (void)lane;
    for (size_t position = 0; position < self->layout->problem->model->num_variables; position++)
        ((sum_number *)posteriors)[self->layout->variables[position]] =
            ((const sum_number *)self->reported)[position];
}

static void resume_within_shot(void *state, const void *posteriors) {
    const within_shot *self = state;
    const qb_cpu_layout *layout = self->layout;
    for (size_t position = 0; position < layout->padded_variables; position++)
        ((sum_number *)self->posteriors)[position] =
            position < layout->problem->model->num_variables
                ? ((const sum_number *)posteriors)[layout->variables[position]]
                : ((const sum_number *)layout->priors)[position];
}

#endif
