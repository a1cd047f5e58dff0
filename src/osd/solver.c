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
static void write_answer(const qb_osd_solver *self, const qb_candidate *extra, size_t num_rows,
                         uint32_t *record, qb_record_layout layout) {
    uint64_t weight = 0;
    qb_record_clear_flips(record, layout);
    for (size_t k = 0; k < num_rows + extra->count; k++) {
        const uint32_t variable = k < num_rows ? self->basis.pivots[self->rows[k]].variable
                                               : extra->variables[k - num_rows];
        qb_record_flip(record, layout, self->model, variable);
        weight += qb_weight_in(self->model, self->sweep.priors, variable);
    }
    qb_record_set_weight(record, weight);
    record[QB_RECORD_CONVERGED] = true;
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

    /* The variables that the basis does not take move to the front of the ranking. */
    size_t offered = 0, outside = 0;
    for (; !qb_basis_spans_target(basis); offered++) {
        if (offered == ranked)
            return QB_OK;
        QB_TRY(qb_poll_at(offered));
        QB_TRY(qb_basis_offer(basis, self->ranking[offered]));
        if (basis->rank + outside == offered)
            self->ranking[outside++] = self->ranking[offered];
    }
    size_t num_rows = qb_basis_express(basis, self->rows);
    qb_candidate extra = {0};
    if (self->settings.method == QB_OSD_CS) {
        QB_TRY(qb_sweep_complete(&self->sweep, basis, self->ranking, offered, ranked, &outside));
        QB_TRY(qb_sweep_choose(&self->sweep, basis, self->ranking, outside, self->rows, num_rows,
                               &extra));
        qb_basis_aim(basis, self->syndrome, extra.variables, extra.count);
        num_rows = qb_basis_express(basis, self->rows);
    }
    write_answer(self, &extra, num_rows, record, batch->layout);
    return QB_OK;
}
