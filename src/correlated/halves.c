#include "correlated/halves.h"

#include "base/progress.h"
#include "correlated/bases.h"
#include "model/builder.h"

#include <math.h>

/* A model with fewer errors that are two others side by side is too small to be refused. */
enum { FEWEST_TO_JUDGE = 5 };

/* How a variable of the whole model comes apart. */
typedef struct cut {
    bool has_part[2];
    /* The part in half `remainder_side` gets the variable's observables, less those of `lender`.
     * The other part gets the lender's, which is a pure error with that part's detectors, or
     * QB_NO_VARIABLE if there is none. If observables are loose, the first part too takes those of
     * a pure error, `second_lender`. */
    uint32_t lender, second_lender;
    uint8_t remainder_side;
} cut;

typedef struct splitter {
    const qb_model *model;
    qb_bases bases;
    qb_symptom_index by_symptom, by_detectors;
    cut *cuts;
    uint32_t *places; /* Each detector's number in its half. */
    size_t detectors[2], variables[2];
    size_t num_pairs, num_regular_pairs; /* Both parts of a regular pair are also pure errors. */
} splitter;

/* A pair's parts take their observables from pure errors with the same detectors, so that they are
 * the same variables of the halves. */
static cut cut_variable(splitter *self, uint32_t variable) {
    const qb_lists checks = self->model->checks;
    cut made = {.lender = QB_NO_VARIABLE, .second_lender = QB_NO_VARIABLE};
    uint64_t hashes[2] = {0};
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        const uint8_t side = self->bases.sides[checks.items[k]];
        made.has_part[side] = true;
        hashes[side] ^= qb_detector_hash(checks.items[k]);
    }
    self->variables[0] += made.has_part[0];
    self->variables[1] += made.has_part[1];
    if (!made.has_part[0] || !made.has_part[1]) {
        made.remainder_side = made.has_part[1];
        return made;
    }
    const uint32_t pure[2] = {qb_variable_with(&self->by_detectors, hashes[0]),
                              qb_variable_with(&self->by_detectors, hashes[1])};
    self->num_pairs++;
    const uint64_t *symptoms = self->by_symptom.hashes;
    if (self->model->has_loose_observables && pure[1] != QB_NO_VARIABLE)
        made.second_lender = pure[0];
    self->num_regular_pairs +=
        made.second_lender != QB_NO_VARIABLE ||
        (pure[0] != QB_NO_VARIABLE &&
         qb_variable_with(&self->by_symptom, symptoms[variable] ^ symptoms[pure[0]]) !=
             QB_NO_VARIABLE);
    made.remainder_side = pure[1] == QB_NO_VARIABLE && pure[0] != QB_NO_VARIABLE;
    made.lender = pure[!made.remainder_side];
    return made;
}

static qb_status cut_variables(splitter *self, qb_arena *scratch) {
    const qb_model *model = self->model;
    QB_TRY(qb_index_symptoms(model, true, scratch, &self->by_symptom));
    QB_TRY(qb_index_symptoms(model, false, scratch, &self->by_detectors));
    QB_TAKE(scratch, self->cuts, model->num_variables);
    QB_TAKE(scratch, self->places, model->num_detectors);
    for (size_t detector = 0; detector < model->num_detectors; detector++)
        self->places[detector] = (uint32_t)self->detectors[self->bases.sides[detector]]++;
    for (uint32_t v = 0; v < model->num_variables; v++) {
        QB_TRY(qb_poll_at(v));
        self->cuts[v] = cut_variable(self, v);
    }
    return QB_OK;
}

typedef struct half_source {
    const splitter *splitter;
    size_t side;
} half_source;

static qb_status add_observables(qb_builder *builder, const qb_model *model, uint32_t variable) {
    const qb_lists lists = model->observables;
    if (variable == QB_NO_VARIABLE)
        return QB_OK;
    for (uint32_t k = lists.starts[variable]; k < lists.starts[variable + 1]; k++)
        QB_TRY(qb_builder_add_target(builder, lists.items[k] | QB_OBSERVABLE_TARGET));
    return QB_OK;
}

/* Gives the builder an error for each variable that has a part in the half, to merge. */
static qb_status add_parts(const void *context, qb_builder *builder) {
    const splitter *self = ((const half_source *)context)->splitter;
    const size_t side = ((const half_source *)context)->side;
    const qb_model *model = self->model;
    const qb_lists checks = model->checks;
    for (uint32_t v = 0; v < model->num_variables; v++) {
        const cut made = self->cuts[v];
        if (!made.has_part[side])
            continue;
        for (uint32_t k = checks.starts[v]; k < checks.starts[v + 1]; k++)
            if (self->bases.sides[checks.items[k]] == side)
                QB_TRY(qb_builder_add_target(builder, self->places[checks.items[k]]));
        const bool borrows_twice =
            side == made.remainder_side && made.second_lender != QB_NO_VARIABLE;
        QB_TRY(add_observables(builder, model, borrows_twice ? made.second_lender : made.lender));
        if (side == made.remainder_side && !borrows_twice)
            QB_TRY(add_observables(builder, model, v));
        QB_TRY(qb_builder_end_error(builder, 1 / (1 + exp(model->llrs[v]))));
    }
    return QB_OK;
}

static qb_status build_half(const splitter *self, size_t side, qb_arena *arena, qb_half *half) {
    const qb_model *model = self->model;
    const qb_model_size size = {self->detectors[side], model->num_observables,
                                self->variables[side], .keeps_impossible_errors = true};
    qb_model **holder;
    QB_TRY(qb_model_holder(arena, &holder));
    QB_TRY(qb_build_model(size, add_parts, &(half_source){self, side}, holder));
    half->model = *holder;
    QB_TAKE(arena, half->detectors, size.detectors);
    QB_TAKE(arena, half->parts, model->num_variables);
    for (uint32_t detector = 0; detector < model->num_detectors; detector++)
        if (self->bases.sides[detector] == side)
            half->detectors[self->places[detector]] = detector;
    const uint32_t *merged = half->model->error_symptoms;
    for (size_t v = 0; v < model->num_variables; v++)
        half->parts[v] = self->cuts[v].has_part[side] ? *merged++ : QB_NO_VARIABLE;
    half->flips_observables = half->model->observables.starts[half->model->num_variables];
    return QB_OK;
}

/* The votes may cut any model somewhere, so a cut counts only if seven eighths of its pairs are
 * regular. Half of them will do if the cut also keeps the observables to one side. */
static bool is_true_split(const splitter *self, const qb_halves *halves) {
    const bool separates_observables =
        halves->half[0].flips_observables && !halves->half[1].flips_observables;
    return 8 * self->num_regular_pairs >= (separates_observables ? 4 : 7) * self->num_pairs;
}

/* In one basis, under a third of the errors are two others side by side. With both, a circuit has
 * about three quarters, and code capacity has exactly a Y for each X and Z. */
static qb_status require_one_basis(const splitter *self) {
    const size_t count = self->model->num_variables, composite = self->bases.num_composite;
    const bool has_three_paulis =
        count && 3 * composite == count && self->bases.num_pieces == 2 * composite;
    QB_REQUIRE(
        self->bases.num_composite < FEWEST_TO_JUDGE ||
            (2 * composite <= count && !has_three_paulis),
        QB_ERROR_INVALID,
        "the model does not split into two bases: %zu of its %zu distinct errors are two others "
        "side by side, as Y is X and Z, but no two sets of detectors part them. That happens "
        "if the code or the circuit is not CSS, or is too small to tell. Use algorithm relay",
        composite, count);
    return QB_OK;
}

static qb_status split(const qb_model *model, qb_arena *scratch, qb_arena *arena,
                       qb_halves *halves) {
    splitter self = {model};
    *halves = (qb_halves){model, 1};
    QB_TRY(qb_find_bases(model, scratch, &self.bases));
    QB_TRY(cut_variables(&self, scratch));
    const size_t smaller = qb_min(self.variables[0], self.variables[1]);
    if (!smaller || 8 * smaller < model->num_variables)
        return require_one_basis(&self);
    for (size_t side = 0; side < 2; side++)
        QB_TRY(build_half(&self, side, arena, &halves->half[side]));
    if (!is_true_split(&self, halves))
        return require_one_basis(&self);
    halves->count = 2;
    halves->num_pairs = self.num_pairs;
    halves->has_impure_parts =
        halves->half[0].model->num_variables + halves->half[1].model->num_variables >
            model->num_variables - self.num_pairs ||
        qb_has_nearly_impossible_errors(model);
    return QB_OK;
}

static qb_status keep_whole(const qb_model *model, qb_arena *scratch, qb_arena *arena,
                            qb_halves *halves) {
    splitter self = {model};
    *halves = (qb_halves){model, 1, .has_impure_parts = qb_has_nearly_impossible_errors(model)};
    QB_TAKE(scratch, self.bases.sides, model->num_detectors);
    QB_TRY(cut_variables(&self, scratch));
    QB_TRY(build_half(&self, 0, arena, &halves->half[0]));
    return build_half(&self, 1, arena, &halves->half[1]);
}

qb_status qb_split(const qb_model *model, qb_arena *arena, qb_halves *halves) {
    qb_arena scratch = {0};
    const qb_status status = split(model, &scratch, arena, halves);
    qb_arena_free(&scratch);
    return status;
}

qb_status qb_keep_whole(const qb_model *model, qb_arena *arena, qb_halves *halves) {
    qb_arena scratch = {0};
    const qb_status status = keep_whole(model, &scratch, arena, halves);
    qb_arena_free(&scratch);
    return status;
}
