/* Relay-BP (Mueller et al., arXiv:2506.01779) in plain scalar C, to be read beside the paper.
 *
 * All numbers are held as doubles, which hold those of every precision exactly; `add`, `multiply`
 * and `bias` round as the chosen precision does. */
#include "relay/reference.h"

#include "stage/fields.h"
#include "stage/prior_rows.h"

#include <math.h>
#include <string.h>

typedef struct reference {
    qb_relay_engine engine;
    const qb_problem *problem;
    const qb_model *model;
    qb_precision precision;

    double *to_check, *to_variable;                  /* Per edge. */
    double *priors, *gammas, *posteriors, *averages; /* Per variable. */
    bool *syndrome, *unexplained;                    /* Per check. */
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

/* Writes the flips and the posteriors of the last iteration into a record. */
static void keep_decision(const reference *self, uint32_t *record, qb_record_layout layout) {
    const double *reported =
        self->problem->settings.averages_posteriors ? self->averages : self->posteriors;
    qb_record_clear_flips(record, layout);
    for (size_t v = 0; v < self->model->num_variables; v++) {
        if (is_flipped(self->posteriors[v]))
            qb_record_flip(record, layout, self->model, v);
        if (layout.posteriors_at)
            qb_set_posterior(record + layout.posteriors_at, self->precision, v, reported[v]);
    }
}

/* Weighs the leg's decision, keeps it if it is the best, and returns whether the shot ends. */
static bool end_leg(const reference *self, qb_stop_rule stop, const qb_batch *batch,
                    qb_history *history, bool solved, uint32_t iterations) {
    const uint32_t *priors = qb_batch_priors(batch, qb_input_row(stop, history->shot));
    uint64_t weight = 0;
    uint32_t decided_class = 0;
    for (size_t v = 0; v < self->model->num_variables; v++)
        if (is_flipped(self->posteriors[v])) {
            const uint32_t own = qb_weight_in(self->model, priors, v);
            weight += own;
            solved &= !(priors && qb_is_ruled_out(own));
            decided_class ^= self->model->classes[v];
        }
    const qb_verdict verdict = qb_count_leg(history, stop, solved, iterations, decided_class);
    if (qb_becomes_answer(history, verdict, weight, decided_class))
        keep_decision(self, qb_batch_record(batch, history->shot), batch->layout);
    return verdict.last;
}

/* A leg starts from the priors as messages and from the last leg's posteriors as memory. */
static qb_status run_leg(const reference *self, uint32_t leg, uint32_t most_iterations,
                         uint32_t *iterations, bool *solved) {
    const qb_relay_settings *settings = &self->problem->settings;
    const uint32_t *starts = self->model->checks.starts;
    for (size_t v = 0; v < self->model->num_variables; v++) {
        self->gammas[v] = qb_gamma(self->problem, leg, v);
        for (uint32_t edge = starts[v]; edge < starts[v + 1]; edge++)
            self->to_check[edge] = self->priors[v];
    }
    *iterations = 0;
    do {
        QB_TRY(qb_poll());
        update_checks(self, qb_scale(self->problem, (*iterations)++));
        update_variables(self);
        if (settings->averages_posteriors)
            update_averages(self);
        *solved = explains_syndrome(self);
    } while (*iterations < most_iterations && !(*solved && settings->early_exit));
    return QB_OK;
}

static qb_status decode_shot(const reference *self, qb_stop_rule stop, const qb_batch *batch,
                             uint32_t shot) {
    const qb_model *model = self->model;
    const uint8_t *events = qb_batch_events(batch, model, qb_input_row(stop, shot));
    const uint32_t *priors = qb_batch_priors(batch, qb_input_row(stop, shot));
    for (size_t check = 0; check < model->num_detectors; check++)
        self->syndrome[check] = qb_bit(events, check) ^ qb_bit(model->detector_offset, check);
    for (size_t v = 0; priors && v < model->num_variables; v++)
        self->priors[v] = qb_own_prior(priors, batch->prior_layout, self->precision, v);
    memcpy(self->posteriors, self->priors, model->num_variables * sizeof(double));
    memcpy(self->averages, self->priors, model->num_variables * sizeof(double));
    qb_history history = qb_history_at_start(shot);
    uint32_t iterations;
    bool solved;
    do
        QB_TRY(run_leg(self, qb_next_leg(stop, &history), qb_leg_iterations(stop, &history),
                       &iterations, &solved));
    while (!end_leg(self, stop, batch, &history, solved, iterations));
    qb_record_history(qb_batch_record(batch, shot), &history);
    return QB_OK;
}

static qb_status decode(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    for (uint32_t shot = 0; shot < batch->num_shots; shot++) {
        QB_TRY(decode_shot((reference *)engine, problem->settings.stop, batch, shot));
        if (batch->counts_progress)
            qb_progress_add_shots(1);
    }
    return QB_OK;
}

qb_status qb_reference_engine(const qb_problem *problem, qb_device *device, qb_arena *arena,
                              qb_relay_engine **engine) {
    (void)device;
    const qb_model *model = problem->model;
    reference *self;
    QB_TAKE(arena, self, 1);
    self->engine = (qb_relay_engine){.decode = decode,
                                     .chunking = qb_host_chunking(problem->settings.threads),
                                     .hardware = QB_REFERENCE_HARDWARE};
    *engine = &self->engine;
    self->problem = problem;
    self->model = model;
    self->precision = problem->settings.precision;
    QB_TAKE(arena, self->to_check, model->num_edges);
    QB_TAKE(arena, self->to_variable, model->num_edges);
    QB_TAKE(arena, self->priors, model->num_variables);
    QB_TAKE(arena, self->gammas, model->num_variables);
    QB_TAKE(arena, self->posteriors, model->num_variables);
    QB_TAKE(arena, self->averages, model->num_variables);
    QB_TAKE(arena, self->syndrome, model->num_detectors);
    QB_TAKE(arena, self->unexplained, model->num_detectors);
    for (size_t v = 0; v < model->num_variables; v++)
        self->priors[v] = qb_prior(problem, v);
    return QB_OK;
}

qb_status qb_describe_reference(qb_text *hardware) {
    return qb_text_append(hardware, QB_REFERENCE_HARDWARE);
}
