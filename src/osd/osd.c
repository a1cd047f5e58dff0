#include "osd/osd.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static qb_status prepare(qb_osd *self, const qb_problem *problem) {
    const qb_model *model = problem->model;
    qb_arena *arena = &self->arena;
    QB_TRY(qb_basis_init(&self->basis, model, arena));
    if (problem->settings.osd == QB_OSD_CS)
        QB_TRY(qb_sweep_init(&self->sweep, model, problem->settings.osd_order, arena));
    QB_TAKE(arena, self->keys, model->num_variables);
    QB_TAKE(arena, self->ranking, model->num_variables);
    QB_TAKE(arena, self->spare, model->num_variables);
    QB_TAKE(arena, self->rows, model->num_detectors);
    QB_TAKE(arena, self->syndrome, qb_bytes_for(model->num_detectors));
    QB_TAKE(arena, self->observables, qb_bytes_for(model->num_observables));
    QB_TAKE(arena, self->variables, qb_bytes_for(model->num_variables));
    self->ready = true;
    return QB_OK;
}

void qb_osd_free(qb_osd *self) {
    free(self->basis.pool.items);
    qb_arena_free(&self->arena);
}

/* Orders as the nearest floats do. Adding 0 turns -0 into 0. */
static uint32_t float_key(double posterior) {
    const float value = (float)fmax(-FLT_MAX, fmin(posterior, FLT_MAX)) + 0.0F;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static void sort_by_digit(qb_osd *self, size_t count, int shift) {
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

/* The lowest posterior first, and equal ones in the model's order. */
static void rank_variables(qb_osd *self, const qb_problem *problem, const double *posteriors) {
    const size_t count = problem->model->num_variables;
    const bool fixed = problem->settings.precision == QB_FIXED;
    for (uint32_t v = 0; v < count; v++) {
        self->keys[v] = fixed ? (uint32_t)((int32_t)posteriors[v] + QB_FIXED_POSTERIOR_LIMIT)
                              : float_key(posteriors[v]);
        self->ranking[v] = v;
    }
    for (int shift = 0; shift < (fixed ? DIGIT_BITS : 32); shift += DIGIT_BITS)
        sort_by_digit(self, count, shift);
}

static void adopt(const qb_osd *self, const qb_candidate *extra, size_t num_rows,
                  qb_outcome *outcome) {
    const qb_model *model = self->basis.model;
    outcome->observables = self->observables;
    outcome->variables = self->variables;
    outcome->weight = 0;
    outcome->by_osd = true;
    qb_outcome_clear_choice(outcome, model);
    for (size_t k = 0; k < num_rows + extra->count; k++) {
        const uint32_t variable = k < num_rows ? self->basis.pivots[self->rows[k]].variable
                                               : extra->variables[k - num_rows];
        qb_outcome_choose(outcome, model, variable);
        outcome->weight += model->weights[variable];
    }
}

qb_status qb_osd_solve(qb_osd *self, const qb_problem *problem, const uint8_t *events,
                       qb_outcome *outcome) {
    const qb_model *model = problem->model;
    qb_basis *basis = &self->basis;
    if (!self->ready)
        QB_TRY(prepare(self, problem));
    rank_variables(self, problem, outcome->posteriors);
    for (size_t k = 0; k < qb_bytes_for(model->num_detectors); k++)
        self->syndrome[k] = events[k] ^ model->detector_offset[k];
    qb_basis_clear(basis);
    qb_basis_aim(basis, self->syndrome, NULL, 0);

    /* The variables that the basis does not take move to the front of the ranking. */
    size_t offered = 0, outside = 0;
    for (; !qb_basis_spans_target(basis); offered++) {
        if (offered == model->num_variables)
            return QB_OK;
        QB_TRY(qb_basis_offer(basis, self->ranking[offered]));
        if (basis->rank + outside == offered)
            self->ranking[outside++] = self->ranking[offered];
    }
    size_t num_rows = qb_basis_express(basis, self->rows);
    qb_candidate extra = {0};
    if (problem->settings.osd == QB_OSD_CS) {
        QB_TRY(qb_sweep_complete(&self->sweep, basis, self->ranking, offered, &outside));
        extra = qb_sweep_choose(&self->sweep, basis, self->ranking, outside, self->rows, num_rows);
        qb_basis_aim(basis, self->syndrome, extra.variables, extra.count);
        num_rows = qb_basis_express(basis, self->rows);
    }
    adopt(self, &extra, num_rows, outcome);
    return QB_OK;
}
