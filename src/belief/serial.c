/* The serial schedule, in which each variable in turn hears its checks and answers them at once.
 *
 * A check's message sums up the new messages of the variables before this one, and the old messages
 * of those after it. The first summary grows as the iteration goes, and a backward pass prepares
 * the second. So an edge costs the same at any degree of its check. */
#include "base/random.h"
#include "belief/lone.h"
#include "belief/product_sum.h"

#include <math.h>

/* Of some messages to a check. For min-sum, it is their smallest magnitude with the product of
 * their signs. */
typedef union summary {
    qb_parity parity;
    double least;
} summary;

typedef struct serial {
    qb_belief_settings settings;
    summary *told, *later; /* For each edge: its own message, and those that follow it. */
    summary *so_far;       /* For each check. */
    double *sent;          /* For each edge, what its check has just sent. */
    uint32_t *order;
} serial;

static qb_status create(const qb_problem *problem, qb_belief_settings settings, const void *tables,
                        qb_arena *arena, void **state) {
    (void)tables;
    const qb_model *model = problem->model;
    serial *self;
    QB_TAKE(arena, self, 1);
    self->settings = settings;
    QB_TAKE(arena, self->told, model->num_edges);
    QB_TAKE(arena, self->later, model->num_edges);
    QB_TAKE(arena, self->so_far, model->num_detectors);
    QB_TAKE(arena, self->sent, model->num_edges);
    QB_TAKE(arena, self->order, model->num_variables);
    for (uint32_t v = 0; v < model->num_variables; v++)
        self->order[v] = v;
    *state = self;
    return QB_OK;
}

INLINE summary of_event(const qb_problem *problem, bool fired, bool is_product_sum) {
    return is_product_sum ? (summary){.parity = {!fired, fired}}
                          : (summary){.least = (fired ? -1 : 1) * problem->message_limit};
}

INLINE summary join(summary a, summary b, bool is_product_sum) {
    if (is_product_sum)
        return (summary){.parity = qb_join_parities(a.parity, b.parity)};
    const double least = fabs(a.least) < fabs(b.least) ? fabs(a.least) : fabs(b.least);
    return (summary){.least = copysign(least, a.least) * copysign(1, b.least)};
}

/* An iteration's order depends on the seed and its number alone, so no shot depends on another. */
static void shuffle(const serial *self, const qb_problem *problem, uint32_t iteration) {
    const uint64_t key = qb_random_at(qb_mix(problem->settings.seed), iteration);
    for (uint32_t v = 0; v < problem->model->num_variables; v++) {
        const size_t place = (qb_random_at(key, v) >> 32) * (v + 1) >> 32;
        self->order[v] = self->order[place];
        self->order[place] = v;
    }
}

INLINE void look_ahead(const serial *self, const qb_lone_shot *shot, bool is_first,
                       bool is_product_sum) {
    const qb_model *model = shot->problem->model;
    const qb_lists checks = model->checks;
    for (size_t check = 0; check < model->num_detectors; check++)
        self->so_far[check] = of_event(shot->problem, false, is_product_sum);
    for (size_t place = model->num_variables; place--;) {
        const uint32_t v = self->order[place];
        for (uint32_t edge = checks.starts[v]; edge < checks.starts[v + 1]; edge++) {
            summary *rest = &self->so_far[checks.items[edge]];
            if (is_first)
                self->told[edge] = is_product_sum
                                       ? (summary){.parity = qb_parity_told(shot->priors[v], 1)}
                                       : (summary){.least = shot->priors[v]};
            self->later[edge] = *rest;
            *rest = join(*rest, self->told[edge], is_product_sum);
        }
    }
    for (size_t check = 0; check < model->num_detectors; check++)
        self->so_far[check] = of_event(
            shot->problem, qb_bit(shot->events, check) ^ qb_bit(model->detector_offset, check),
            is_product_sum);
}

/* Min-sum adds in the order of relay/reference.c. */
INLINE void update(const serial *self, qb_lone_shot *shot, uint32_t v, double scale,
                   bool is_product_sum) {
    const qb_lists checks = shot->problem->model->checks;
    const uint32_t first = checks.starts[v], end = checks.starts[v + 1];
    double total = shot->priors[v], after = 0;
    for (uint32_t edge = first; edge < end; edge++) {
        const summary others =
            join(self->so_far[checks.items[edge]], self->later[edge], is_product_sum);
        const double sent = is_product_sum ? qb_odds_sent(others.parity) : scale * others.least;
        self->sent[edge] = sent;
        self->told[edge].least = total;
        total = is_product_sum ? qb_total_with(total, sent) : total + sent;
    }
    for (uint32_t edge = end; edge-- > first;) {
        summary *told = &self->told[edge], *so_far = &self->so_far[checks.items[edge]];
        if (is_product_sum)
            told->parity = qb_parity_told(total, self->sent[edge]);
        else
            told->least += after;
        after += self->sent[edge];
        *so_far = join(*so_far, *told, is_product_sum);
    }
    shot->posteriors[v] = total;
    qb_decide(shot, v, is_product_sum ? total >= 1 : total <= 0);
}

INLINE void sweep(qb_lone_shot *shot, uint32_t iteration, bool is_product_sum) {
    const serial self = *(const serial *)shot->state;
    const double scale = qb_scale(shot->problem, iteration);
    if (self.settings.schedule == QB_SHUFFLED)
        shuffle(&self, shot->problem, iteration);
    look_ahead(&self, shot, !iteration, is_product_sum);
    for (size_t place = 0, count = shot->problem->model->num_variables; place < count; place++)
        update(&self, shot, self.order[place], scale, is_product_sum);
}

static void iterate(qb_lone_shot *shot, uint32_t iteration) {
    if (((const serial *)shot->state)->settings.is_product_sum)
        sweep(shot, iteration, true);
    else
        sweep(shot, iteration, false);
}

const qb_lone_method qb_serial_method = {0, create, iterate};
