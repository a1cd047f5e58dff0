/* The method that decodes a shot in each lane. One sweep over the variables is a whole iteration.
 * Each edge stores only its variable's last message, from which the sweep rebuilds the check's
 * answer, and the new message goes straight into the check's minima for the next iteration. The
 * large arrays are thus read once per iteration, in order. */
#ifndef QB_RELAY_CPU_ACROSS_SHOTS_H
#define QB_RELAY_CPU_ACROSS_SHOTS_H

#include "relay/cpu/lanes.h"
#include "relay/cpu/rules.h"

typedef struct check_state {
    answers said;
    minima heard;
} check_state;

typedef struct across_shots {
    const qb_cpu_layout *layout;
    check_state *checks;
    sums *posteriors, *gammas;
    sums *reported; /* What records get: `posteriors` itself, or an array of their averages. */
    vec *messages, *spare;
    /* If shots have their own priors: those of each position, and each check's two smallest. */
    vec *own_priors;
    minima *own_minima;
} across_shots;

static qb_status create_across_shots(const qb_cpu_layout *layout, qb_arena *arena, void **state) {
    const qb_model *model = layout->problem->model;
    across_shots *self;
    QB_TAKE(arena, self, 1);
    self->layout = layout;
    QB_TAKE(arena, self->checks, model->num_detectors);
    QB_TAKE(arena, self->posteriors, model->num_variables);
    self->reported = self->posteriors;
    if (layout->problem->settings.averages_posteriors)
        QB_TAKE(arena, self->reported, model->num_variables);
    QB_TAKE(arena, self->gammas, model->num_variables);
    QB_TAKE(arena, self->messages, model->num_edges);
    QB_TAKE(arena, self->spare, layout->max_degree);
    if (layout->problem->settings.has_shot_priors) {
        QB_TAKE(arena, self->own_priors, model->num_variables);
        QB_TAKE(arena, self->own_minima, model->num_detectors);
    }
    *state = self;
    return QB_OK;
}

/* Loads the priors of the shots that start in this iteration. One pass over the edges then finds
 * every lane's minima, which costs less than a scalar pass for one lane. */
static void load_own_priors(const across_shots *state, const qb_lanes *lanes, uint64_t starting) {
    const across_shots self = *state;
    const qb_cpu_layout layout = *self.layout;
    const size_t variables = layout.problem->model->num_variables;
    QB_FOR_EACH_LANE_IN(starting, lane) {
        const uint32_t *row = lanes->lane[lane].priors;
        const qb_prior_layout row_layout = lanes->prior_layout;
        number *restrict column = (number *)self.own_priors + lane;
        for (size_t v = 0; v < variables; v++)
            column[v * LANES] = own_prior(row, row_layout, layout.variables[v]);
    }
    const minima nothing = nothing_heard(splat((number)layout.problem->message_limit));
    for (size_t c = 0, count = layout.problem->model->num_detectors; c < count; c++)
        self.own_minima[c] = nothing;
    for (size_t v = 0; v < variables; v++) {
        const vec prior = self.own_priors[v];
        for (size_t k = layout.checks.starts[v], end = layout.checks.starts[v + 1]; k < end; k++) {
            minima *two = &self.own_minima[layout.checks.items[k]];
            const vec smallest = two->smallest;
            two->smallest = smaller(smallest, prior);
            two->second = smaller(two->second, larger(smallest, prior));
        }
    }
}

/* Turns what each check heard in the last sweep into its answers for the next. The `restart` lanes
 * begin a leg, so their checks answer as if every variable had sent its prior. */
static void conclude_checks(const across_shots *self, const qb_lanes *lanes, bits restart) {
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
    const minima *own_minima = self->own_minima;
    check_state *check = self->checks;
    for (size_t c = 0, count = layout->problem->model->num_detectors; c < count; c++, check++) {
        const minima fresh = own_minima ? own_minima[c]
                                        : (minima){splat((number)prior_minima[2 * c]),
                                                   splat((number)prior_minima[2 * c + 1])};
        const minima heard = {choose(restart, fresh.smallest, check->heard.smallest),
                              choose(restart, fresh.second, check->heard.second),
                              (vec)((bits)check->heard.signs & ~restart)};
        check->said = conclude(heard, mask_of(syndromes[c]), scaled ? &scale : NULL);
        check->heard = nothing_heard(limit);
    }
}

/* Writes a run's gammas for the lanes in `changing`, which begin a new leg. */
static void change_gammas(const across_shots *self, const qb_lanes *lanes, uint64_t changing,
                          qb_run run) {
    QB_FOR_EACH_LANE_IN(changing, lane) {
        sum_number room[QB_LONGEST_RUN];
        const sum_number *gammas =
            qb_cpu_gammas(self->layout, lanes->lane[lane].leg, run.first, run.count, room);
        /* The pointer is volatile because compilers otherwise vectorise this copy into slower
         * code. */
        volatile sum_number *column =
            (sum_number *)&self->gammas[run.first] + qb_sum_slot(self->layout, lane);
        _Pragma("GCC unroll 8") for (size_t k = 0; k < run.count; k++) column[k * LANES] =
            gammas[k];
    }
}

/* What stays the same throughout a sweep. */
typedef struct sweep {
    bits new_legs;
    sums posterior_limit;
#if FIXED
    sums early_legs; /* Each lane's leg, in the form of an index for look_up. */
#endif
    /* A mask. In fixed, it marks the lanes that are past the early legs, whose gammas are in the
     * array `gammas`. In floats, it marks the new and idle lanes, whose last posterior is taken to
     * be the prior. */
    sums overridden;
    uint64_t running, changing_gammas;
} sweep;

#if FIXED
/* Decides where each lane's gammas come from in this sweep. With 16 to 64 lanes, some lane starts a
 * leg in almost every iteration, and writing every new leg's gammas lane by lane measured about a
 * fifth slower. Most legs are early ones, so a shuffle looks their gammas up instead. A shot's
 * first iteration gets gamma 0, which makes its bias the prior whatever the lane last held. */
static void plan_memory(sweep *now, const qb_lanes *lanes) {
    uint64_t late = 0;
    now->early_legs = splat_sums(-1);
    QB_FOR_EACH_LANE_IN(now->running & ~lanes->new_shots, lane) {
        const uint32_t leg = lanes->lane[lane].leg;
        late |= (uint64_t)(leg >= QB_EARLY_LEGS) << lane;
        ((sum_number *)&now->early_legs)[qb_sum_slot(lanes->layout, lane)] =
            (sum_number)(0x0100 + 0x0202 * (leg % QB_EARLY_LEGS));
    }
    now->overridden = to_sums((vec)mask_of(late));
    now->changing_gammas = lanes->new_legs & late;
}

INLINE sums recall_bias(const across_shots *self, const sweep *now, const int16_t *early_gammas,
                        size_t v, sums prior) {
    sums early;
    for (int h = 0; h < HALVES; h++)
        early.halves[h] = look_up(early_gammas + v * QB_EARLY_LEGS, now->early_legs.halves[h]);
    return bias_of(prior, choose_sums(now->overridden, self->gammas[v], early),
                   self->posteriors[v]);
}
#else
static void plan_memory(sweep *now, const qb_lanes *lanes) {
    now->overridden = to_sums((vec)mask_of(lanes->new_shots | ~now->running));
    now->changing_gammas = lanes->new_legs & now->running;
}

INLINE sums recall_bias(const across_shots *self, const sweep *now, const int16_t *early_gammas,
                        size_t v, sums prior) {
    (void)early_gammas;
    return bias_of(prior, self->gammas[v],
                   choose_sums(now->overridden, prior, self->posteriors[v]));
}
#endif

INLINE qb_flip *sweep_run(const across_shots *state, const sweep *shared, qb_run run, size_t degree,
                          bool unrolled, bool remember, bool has_own_priors, qb_flip *flip) {
    /* These are local copies, because the compiler must assume that any store of a vector changes
     * the originals, and would load them again. */
    const across_shots self = *state;
    const sweep now = *shared;
    const size_t first_edge = self.layout->checks.starts[run.first];
    const uint32_t *edges = self.layout->checks.items + first_edge;
    const sum_number *priors = self.layout->priors;
    const int16_t *early_gammas = self.layout->early_gammas;
    vec *stored = self.messages + first_edge, few[UNROLLED_DEGREE], few_spare[UNROLLED_DEGREE];
    check_state *few_checks[UNROLLED_DEGREE];
    for (size_t v = run.first; v < run.first + run.count; v++, edges += degree, stored += degree) {
        vec *messages = unrolled ? few : stored;
        const vec prior = has_own_priors ? self.own_priors[v] : splat((number)priors[v]);
        UNROLL
        for (size_t k = 0; k < degree; k++) {
            check_state *check = &self.checks[edges[k]];
            if (unrolled)
                few_checks[k] = check;
            messages[k] = answer(&check->said, choose(now.new_legs, prior, stored[k]));
        }
        sums total = has_own_priors ? to_sums(prior) : splat_sums(priors[v]);
        if (remember)
            total = recall_bias(&self, &now, early_gammas, v, total);
        const uint64_t flipped =
            exchange(&total, messages, degree, unrolled ? few_spare : self.spare) & now.running;
        if (remember)
            self.posteriors[v] = clamp(total, now.posterior_limit);
        UNROLL
        for (size_t k = 0; k < degree; k++)
            hear(&(unrolled ? few_checks[k] : &self.checks[edges[k]])->heard,
                 stored[k] = messages[k]);
        /* The entry is always written, and is kept only if some lane flips. A branch on that would
         * be hard to predict. */
        *flip = (qb_flip){flipped, v};
        flip += flipped != 0;
    }
    return flip;
}

/* Shots with their own priors always take the sweep that remembers, which saves a fourth copy. */
static qb_flip *sweep_any_run(const across_shots *self, const sweep *now, qb_run run, bool remember,
                              qb_flip *flip) {
    switch (run.degree) {
#define CASE(degree)                                                                               \
    case degree:                                                                                   \
        return self->own_priors ? sweep_run(self, now, run, degree, true, true, true, flip)        \
               : remember       ? sweep_run(self, now, run, degree, true, true, false, flip)       \
                                : sweep_run(self, now, run, degree, true, false, false, flip);
        FOR_EACH_UNROLLED_DEGREE(CASE)
#undef CASE
    default:
        return sweep_run(self, now, run, run.degree, false, remember, self->own_priors, flip);
    }
}

static void average_across_shots(const across_shots *state, bits new_legs) {
    const across_shots self = *state;
    const qb_cpu_layout layout = *self.layout;
    const sums restart = to_sums((vec)new_legs);
    for (size_t v = 0, count = layout.problem->model->num_variables; v < count; v++) {
        const sums prior = self.own_priors ? to_sums(self.own_priors[v])
                                           : splat_sums(((const sum_number *)layout.priors)[v]);
        self.reported[v] = average_after(&layout, choose_sums(restart, prior, self.reported[v]),
                                         self.posteriors[v]);
    }
}

static void iterate_across_shots(void *state, qb_lanes *lanes, uint64_t running, bool remember) {
    const across_shots *self = state;
    const qb_cpu_layout *layout = self->layout;
    /* Idle lanes start a new leg in every iteration, so that their numbers never drift into values,
     * such as subnormal floats, that take the processor extra time. */
    sweep now = {.new_legs = mask_of(lanes->new_legs | ~running),
                 .posterior_limit = splat_sums((sum_number)layout->problem->posterior_limit),
                 .running = running};
    if (self->own_priors && lanes->new_shots & running)
        load_own_priors(self, lanes, lanes->new_shots & running);
    remember |= self->own_priors != NULL;
    if (remember)
        plan_memory(&now, lanes);
    conclude_checks(self, lanes, now.new_legs);
    qb_flip *flip = lanes->flips;
    for (const qb_run *run = layout->runs; run < layout->runs + layout->num_runs; run++) {
        change_gammas(self, lanes, now.changing_gammas, *run);
        flip = sweep_any_run(self, &now, *run, remember, flip);
    }
    lanes->num_flips = (size_t)(flip - lanes->flips);
    if (layout->problem->settings.averages_posteriors)
        average_across_shots(self, now.new_legs);
}

INLINE sum_number posterior_at(const across_shots *self, size_t position, size_t lane) {
    return ((const sum_number *)&self->reported[position])[qb_sum_slot(self->layout, lane)];
}

static void read_across_shots(const void *state, size_t lane, void *posteriors) {
    const across_shots *self = state;
    for (size_t position = 0; position < self->layout->problem->model->num_variables; position++)
        ((sum_number *)posteriors)[self->layout->variables[position]] =
            posterior_at(self, position, lane);
}

#endif
