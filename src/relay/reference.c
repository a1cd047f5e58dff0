/* The reference back end: Relay-BP (Mueller et al., arXiv:2506.01779) in plain scalar C. It defines
 * the answer that every other back end must give, bit for bit.
 *
 * All numbers are held as doubles, which hold those of every precision exactly; `add`, `multiply`
 * and `bias` round as the chosen precision does. */
#include "api/backend.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct reference {
    qb_engine engine;
    qb_arena arena;
    const qb_problem *problem;
    const qb_model *model;
    qb_precision precision;

    double *to_check, *to_variable;        /* Per edge. */
    double *priors, *gammas, *posteriors;  /* Per variable. */
    bool *syndrome, *unexplained;          /* Per check. */
    double *averages, *best_posteriors;    /* Per variable. */
    uint8_t *best_variables, *observables; /* Packed. */
} reference;

/* A double has over twice a float's digits, so rounding twice gives the float operation's result.
 */
static double rounded(qb_precision precision, double exact) {
    return precision == QB_FLOAT32 ? (float)exact : exact;
}

static double add(qb_precision precision, double a, double b) {
    return rounded(precision, a + b);
}

static double multiply(qb_precision precision, double factor, double value) {
    return precision == QB_FIXED ? rint(factor * value) : rounded(precision, factor * value);
}

/* The prior, drawn toward the last posterior by the memory strength. In floating point the order of
 * operations is relay-bp's. */
static double bias(qb_precision precision, double prior, double gamma, double posterior) {
    if (precision == QB_FIXED)
        return prior + multiply(precision, gamma, posterior - prior);
    return add(precision, multiply(precision, add(precision, 1, -gamma), prior),
               multiply(precision, gamma, posterior));
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

static bool is_flipped(double posterior) {
    return posterior <= 0;
}

/* A check tells each variable the smallest magnitude among the others, with the sign that would
 * make the parity of them all match the syndrome. */
static void update_checks(const reference *self, double scale) {
    const qb_lists edges = self->model->check_edges;
    for (size_t check = 0; check < self->model->num_detectors; check++) {
        double smallest = self->problem->message_limit, second = smallest;
        bool odd = self->syndrome[check];
        for (uint32_t k = edges.starts[check]; k < edges.starts[check + 1]; k++) {
            const double message = self->to_check[edges.items[k]];
            odd ^= message < 0;
            second = smaller(second, larger(smallest, fabs(message)));
            smallest = smaller(smallest, fabs(message));
        }
        const double scaled[2] = {multiply(self->precision, scale, smallest),
                                  multiply(self->precision, scale, second)};
        for (uint32_t k = edges.starts[check]; k < edges.starts[check + 1]; k++) {
            const double message = self->to_check[edges.items[k]];
            const double others = scaled[fabs(message) == smallest];
            self->to_variable[edges.items[k]] = odd ^ (message < 0) ? -others : others;
        }
    }
}

/* A variable tells each check its bias plus what the other checks said: first those before it, then
 * those after. Subtracting a check's message from the total would lose digits. */
static void update_variables(const reference *self) {
    const qb_precision precision = self->precision;
    const uint32_t *starts = self->model->checks.starts;
    const double limit = self->problem->posterior_limit;
    for (size_t v = 0; v < self->model->num_variables; v++) {
        double before = bias(precision, self->priors[v], self->gammas[v], self->posteriors[v]);
        for (uint32_t edge = starts[v]; edge < starts[v + 1]; edge++) {
            self->to_check[edge] = before;
            before = add(precision, before, self->to_variable[edge]);
        }
        self->posteriors[v] = larger(-limit, smaller(before, limit));
        double after = 0;
        for (uint32_t edge = starts[v + 1]; edge-- > starts[v];) {
            self->to_check[edge] = add(precision, self->to_check[edge], after);
            after = add(precision, after, self->to_variable[edge]);
        }
    }
}

static void update_averages(const reference *self) {
    const double share = qb_average_share(self->problem);
    for (size_t v = 0; v < self->model->num_variables; v++)
        self->averages[v] = bias(self->precision, self->averages[v], share, self->posteriors[v]);
}

static bool explains_syndrome(const reference *self) {
    const qb_model *model = self->model;
    memcpy(self->unexplained, self->syndrome, model->num_detectors * sizeof(bool));
    for (size_t v = 0; v < model->num_variables; v++)
        if (is_flipped(self->posteriors[v]))
            for (uint32_t edge = model->checks.starts[v]; edge < model->checks.starts[v + 1];
                 edge++)
                self->unexplained[model->checks.items[edge]] ^= true;
    for (size_t check = 0; check < model->num_detectors; check++)
        if (self->unexplained[check])
            return false;
    return true;
}

static qb_decision weigh_decision(const reference *self) {
    qb_decision decision = {0};
    for (size_t v = 0; v < self->model->num_variables; v++)
        if (is_flipped(self->posteriors[v])) {
            decision.weight += self->model->weights[v];
            decision.logical_class ^= self->model->classes[v];
        }
    return decision;
}

static void keep_decision(const reference *self, const qb_outcome *outcome) {
    memcpy(outcome->posteriors,
           self->problem->settings.averages_posteriors ? self->averages : self->posteriors,
           self->model->num_variables * sizeof(double));
    qb_outcome_clear_choice(outcome, self->model);
    for (size_t v = 0; v < self->model->num_variables; v++)
        if (is_flipped(self->posteriors[v]))
            qb_outcome_choose(outcome, self->model, v);
}

/* A leg starts from the priors as messages and from the last leg's posteriors as memory. */
static qb_status run_leg(const reference *self, qb_batch *batch, size_t shot, qb_outcome *outcome) {
    const qb_settings *settings = &batch->problem->settings;
    const uint32_t leg = outcome->legs, *starts = self->model->checks.starts;
    for (size_t v = 0; v < self->model->num_variables; v++) {
        self->gammas[v] = qb_gamma(self->problem, leg, v);
        for (uint32_t edge = starts[v]; edge < starts[v + 1]; edge++)
            self->to_check[edge] = self->priors[v];
    }
    uint32_t iterations = 0;
    bool solved;
    do {
        QB_TRY(qb_batch_report(batch, shot));
        update_checks(self, qb_scale(self->problem, iterations++));
        update_variables(self);
        if (settings->averages_posteriors)
            update_averages(self);
        solved = explains_syndrome(self);
    } while (iterations < qb_leg_iterations(settings, leg) && !(solved && settings->early_exit));
    if (qb_outcome_end_leg(outcome, iterations, solved, weigh_decision(self)))
        keep_decision(self, outcome);
    return QB_OK;
}

static qb_status decode_shot(const reference *self, qb_batch *batch, size_t shot) {
    qb_outcome outcome = {.observables = self->observables,
                          .variables = self->best_variables,
                          .posteriors = self->best_posteriors};
    for (size_t check = 0; check < self->model->num_detectors; check++)
        self->syndrome[check] = qb_batch_syndrome(batch, shot, check);
    memcpy(self->posteriors, self->priors, self->model->num_variables * sizeof(double));
    memcpy(self->averages, self->priors, self->model->num_variables * sizeof(double));
    do
        QB_TRY(run_leg(self, batch, shot, &outcome));
    while (!qb_outcome_is_final(&outcome, &batch->problem->settings));
    return qb_batch_deliver(batch, 0, shot, &outcome);
}

static qb_status decode(qb_engine *engine, qb_batch *batch) {
    for (size_t shot = 0; shot < batch->num_shots; shot++)
        QB_TRY(decode_shot((reference *)engine, batch, shot));
    return QB_OK;
}

static void destroy(qb_engine *engine) {
    qb_arena_free(&((reference *)engine)->arena);
}

#define DEVICE "one CPU core, scalar"

static qb_status create(const qb_problem *problem, qb_engine **engine) {
    const qb_model *model = problem->model;
    reference *self;
    QB_NEW(self);
    self->engine = (qb_engine){DEVICE, decode, destroy};
    *engine = &self->engine;
    self->problem = problem;
    self->model = model;
    self->precision = problem->settings.precision;
    QB_TAKE(&self->arena, self->to_check, model->num_edges);
    QB_TAKE(&self->arena, self->to_variable, model->num_edges);
    QB_TAKE(&self->arena, self->priors, model->num_variables);
    QB_TAKE(&self->arena, self->gammas, model->num_variables);
    QB_TAKE(&self->arena, self->posteriors, model->num_variables);
    QB_TAKE(&self->arena, self->syndrome, model->num_detectors);
    QB_TAKE(&self->arena, self->unexplained, model->num_detectors);
    QB_TAKE(&self->arena, self->averages, model->num_variables);
    QB_TAKE(&self->arena, self->best_posteriors, model->num_variables);
    QB_TAKE(&self->arena, self->best_variables, qb_bytes_for(model->num_variables));
    QB_TAKE(&self->arena, self->observables, qb_bytes_for(model->num_observables));
    for (size_t v = 0; v < model->num_variables; v++)
        self->priors[v] = qb_prior(problem, v);
    return QB_OK;
}

static qb_status probe(qb_text *devices) {
    return qb_text_append(devices, DEVICE);
}

const qb_backend qb_reference_backend = {.name = "reference", .probe = probe, .create = create};
