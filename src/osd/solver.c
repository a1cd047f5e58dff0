#include "osd/solver.h"

#include "osd/ranking.h"

#include <stdlib.h>

/* The ranking is a radix sort. A fixed-point posterior is far smaller than one digit. */
enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static qb_status prepare(qb_osd_solver *self) {
    const qb_model *model = self->model;
    qb_arena *arena = &self->arena;
    QB_TRY(qb_basis_init(&self->basis, model, arena));
    if (self->settings.method == QB_OSD_CS)
        QB_TRY(qb_sweep_init(&self->sweep, model, self->settings.order, arena));
    QB_TAKE(arena, self->no_events, qb_bytes_for(model->num_detectors));
    QB_TAKE(arena, self->keys, model->num_variables);
    QB_TAKE(arena, self->ranking, model->num_variables);
    QB_TAKE(arena, self->spare, model->num_variables);
    QB_TAKE(arena, self->rows, model->num_detectors);
    QB_TAKE(arena, self->syndrome, qb_bytes_for(model->num_detectors));
    self->ready = true;
    return QB_OK;
}

void qb_osd_solver_free(qb_osd_solver *self) {
    free(self->basis.pool.items);
    qb_cycles_free(&self->cycles);
    qb_arena_free(&self->arena);
}

static void sort_by_digit(qb_osd_solver *self, size_t count, int shift) {
    uint32_t starts[DIGITS + 1] = {0}, *from = self->ranking, *to = self->spare;
    const uint32_t *keys = self->keys;
    for (size_t v = 0; v < count; v++)
        starts[(keys[v] >> shift) % DIGITS + 1]++;
    for (size_t digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t k = 0; k < count; k++)
        to[starts[(keys[from[k]] >> shift) % DIGITS]++] = from[k];
    self->ranking = to;
    self->spare = from;
}

/* Puts the lowest posterior first, and equal ones in the model's order. */
static void rank_variables(qb_osd_solver *self, const uint32_t *posteriors) {
    const size_t count = self->model->num_variables;
    const qb_precision precision = self->precision;
    const bool fixed = precision == QB_FIXED;
    for (uint32_t v = 0; v < count; v++) {
        self->keys[v] = fixed ? (uint32_t)(((const int16_t *)posteriors)[v] + DIGITS / 2)
                              : qb_float_key(qb_record_posterior(posteriors, precision, v));
        self->ranking[v] = v;
    }
    for (int shift = 0; shift < (fixed ? DIGIT_BITS : 32); shift += DIGIT_BITS)
        sort_by_digit(self, count, shift);
}

/* Drops the variables that the shot's own priors rule out, and returns how many are left. */
static size_t drop_ruled_out(const qb_osd_solver *self, const uint32_t *priors) {
    size_t count = priors ? 0 : self->model->num_variables;
    for (size_t k = 0; priors && k < self->model->num_variables; k++)
        if (!qb_is_ruled_out(qb_own_weight(priors, self->ranking[k])))
            self->ranking[count++] = self->ranking[k];
    return count;
}

/* The solution is the variables of the pivots in `rows`, and those of `extra`. It is no leg's
 * solution, so the record's count of solutions and its gap stay 0. */
static void write_answer(const qb_osd_solver *self, const uint32_t *extra, size_t num_extra,
                         size_t num_rows, uint32_t *record, qb_record_layout layout) {
    uint64_t weight = 0;
    qb_record_clear_flips(record, layout);
    for (size_t k = 0; k < num_rows + num_extra; k++) {
        const uint32_t variable =
            k < num_rows ? self->basis.pivots[self->rows[k]].variable : extra[k - num_rows];
        qb_record_flip(record, layout, self->model, variable);
        weight += qb_weight_in(self->model, self->sweep.priors, variable);
    }
    qb_record_set_weight(record, weight);
    record[QB_RECORD_CONVERGED] = true;
}

static qb_choice choice_outside_solution(const qb_osd_solver *self, uint32_t variable) {
    return (qb_choice){qb_weight_in(self->model, self->sweep.priors, variable), variable};
}

/* Lists the cycles of the first `outside` variables of the ranking. The basis's solution has the
 * first `num_rows` of `rows`. */
static qb_status list_cycles(qb_osd_solver *self, size_t outside, size_t num_rows) {
    qb_basis *basis = &self->basis;
    qb_cycles *cycles = &self->cycles;
    const size_t first_outside = self->model->num_detectors;
    cycles->choices.count = cycles->starts.count = cycles->items.count = 0;
    QB_RESERVE(cycles->choices, first_outside + outside);
    qb_choice *choices = cycles->choices.items;
    for (size_t k = 0; k < basis->rank; k++)
        choices[basis->rows[k]] =
            choice_outside_solution(self, basis->pivots[basis->rows[k]].variable);
    for (size_t k = 0; k < num_rows; k++) {
        choices[self->rows[k]].in_solution = true;
        choices[self->rows[k]].change *= -1;
    }
    QB_PUSH(cycles->starts, 0);
    for (size_t k = 0; k < outside; k++) {
        choices[first_outside + k] = choice_outside_solution(self, self->ranking[k]);
        QB_PUSH(cycles->items, (uint32_t)(first_outside + k));
        QB_RESERVE(cycles->items, basis->rank);
        qb_basis_aim(basis, self->no_events, &self->ranking[k], 1);
        cycles->items.count += qb_basis_express(basis, cycles->items.items + cycles->items.count);
        QB_PUSH(cycles->starts, cycles->items.count);
    }
    return QB_OK;
}

/* Leaves in `chosen` the variables outside the basis that OSD-E flips. */
static qb_status search_exhaustively(qb_osd_solver *self, size_t outside, size_t num_rows,
                                     uint32_t *chosen, size_t *num_chosen) {
    QB_TRY(list_cycles(self, outside, num_rows));
    QB_TRY(qb_cycles_try_all(&self->cycles));
    for (size_t k = 0; k < outside; k++)
        if (self->cycles.choices.items[self->model->num_detectors + k].in_solution)
            chosen[(*num_chosen)++] = self->ranking[k];
    return QB_OK;
}

/* The variables that the basis does not take move to the front of the ranking. */
static qb_status offer(qb_osd_solver *self, size_t *offered, size_t *outside) {
    const uint32_t variable = self->ranking[*offered];
    QB_TRY(qb_poll_at(*offered));
    QB_TRY(qb_basis_offer(&self->basis, variable));
    if (self->basis.rank + *outside == (*offered)++)
        self->ranking[(*outside)++] = variable;
    return QB_OK;
}

qb_status qb_osd_solve(qb_osd_solver *self, const qb_batch *batch, size_t shot) {
    const qb_model *model = self->model;
    const uint8_t *events = qb_batch_events(batch, model, shot);
    uint32_t *record = qb_batch_record(batch, shot);
    qb_basis *basis = &self->basis;
    if (!self->ready)
        QB_TRY(prepare(self));
    self->sweep.priors = qb_batch_priors(batch, shot);
    rank_variables(self, record + batch->layout.posteriors_at);
    const size_t ranked = drop_ruled_out(self, self->sweep.priors);
    for (size_t k = 0; k < qb_bytes_for(model->num_detectors); k++)
        self->syndrome[k] = events[k] ^ model->detector_offset[k];
    qb_basis_clear(basis);
    qb_basis_aim(basis, self->syndrome, NULL, 0);

    size_t offered = 0, outside = 0, num_extra = 0;
    while (!qb_basis_spans_target(basis)) {
        if (offered == ranked)
            return QB_OK;
        QB_TRY(offer(self, &offered, &outside));
    }
    size_t num_rows = qb_basis_express(basis, self->rows);
    uint32_t extra[QB_MOST_EXHAUSTIVE_ORDER];
    if (self->settings.method == QB_OSD_CS) {
        qb_candidate best;
        QB_TRY(qb_sweep_complete(&self->sweep, basis, self->ranking, offered, ranked, &outside));
        QB_TRY(qb_sweep_choose(&self->sweep, basis, self->ranking, outside, self->rows, num_rows,
                               &best));
        memcpy(extra, best.variables, sizeof best.variables);
        num_extra = best.count;
    } else if (self->settings.method == QB_OSD_E) {
        while (outside < self->settings.order && offered < ranked)
            QB_TRY(offer(self, &offered, &outside));
        QB_TRY(search_exhaustively(self, qb_min(outside, self->settings.order), num_rows, extra,
                                   &num_extra));
    }
    if (qb_osd_sweeps(self->settings.method)) {
        qb_basis_aim(basis, self->syndrome, extra, num_extra);
        num_rows = qb_basis_express(basis, self->rows);
    }
    write_answer(self, extra, num_extra, num_rows, record, batch->layout);
    return QB_OK;
}
