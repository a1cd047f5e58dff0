#include "gpu/tables.h"

#include "base/bits.h"
#include "gpu/scalars.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tables are in the GPU's byte order");

static inline void store_scalar(qb_precision precision, void *table, size_t index, double value) {
    const uint64_t bits = qb_scalar_encode(precision, value);
    if (precision == QB_FIXED)
        ((uint16_t *)table)[index] = (uint16_t)bits;
    else if (precision == QB_FLOAT32)
        ((uint32_t *)table)[index] = (uint32_t)bits;
    else
        ((uint64_t *)table)[index] = bits;
}

static size_t padded_count(const qb_positions *positions) {
    return qb_round_up(positions->count, positions->width * positions->packing);
}

size_t qb_leg_bytes(const qb_plan *plan, const qb_problem *problem) {
    return padded_count(&plan->positions) * qb_scalar_bytes(problem->settings.precision);
}

void qb_fill_gammas(const qb_plan *plan, const qb_problem *problem, uint32_t leg, void *row) {
    enum { RUN = 256 };
    const qb_positions *positions = &plan->positions;
    double gammas[RUN];
    for (size_t first = 0, count; first < positions->count; first += count) {
        const uint32_t *variables = positions->variables + first;
        const size_t place = qb_packed_place(first, positions->width, positions->packing);
        const size_t most = qb_min(RUN, positions->width - first % positions->width);
        for (count = 0; count < most && variables[count] != QB_NONE;)
            count++;
        qb_gammas(problem, leg, variables, count, gammas);
        for (size_t k = 0; k < count; k++)
            store_scalar(problem->settings.precision, row, place + k * positions->packing,
                         gammas[k]);
        count += count < most;
    }
}

static qb_status add_numbers(qb_plan *plan, const qb_problem *problem) {
    const qb_precision precision = problem->settings.precision;
    const qb_positions *positions = &plan->positions;
    uint8_t *priors, *scales;
    QB_NEW_TABLE(plan, "PRIORS", priors, qb_leg_bytes(plan, problem));
    QB_NEW_TABLE(plan, "SCALES", scales, QB_SCALE_STEPS * qb_word_bytes(precision));
    /* A position without a variable needs a positive prior, so that it never flips. */
    for (size_t at = 0; at < padded_count(positions); at++) {
        const uint32_t variable = at < positions->count ? positions->variables[at] : QB_NONE;
        store_scalar(precision, priors, qb_packed_place(at, positions->width, positions->packing),
                     variable == QB_NONE ? 1 : qb_prior(problem, variable));
    }
    for (size_t k = 0; k < QB_SCALE_STEPS * qb_lanes(precision); k++)
        store_scalar(precision, scales, k, qb_scale(problem, (uint32_t)(k / qb_lanes(precision))));
    return QB_OK;
}

qb_status qb_add_variable_tables(qb_plan *plan, const qb_problem *problem) {
    const qb_model *model = problem->model;
    const uint32_t *variables = plan->positions.variables;
    const size_t count = plan->positions.count, words = qb_divide_up(model->num_observables, 32);
    size_t used = count;
    while (used && variables[used - 1] == QB_NONE)
        used--;
    uint32_t *weights, *observables;
    QB_TRY(add_numbers(plan, problem));
    QB_TRY(qb_plan_add_table(plan, "VARIABLES", variables, count * sizeof *variables));
    QB_NEW_TABLE(plan, "WEIGHTS", weights, used);
    QB_NEW_TABLE(plan, "OBSERVABLES", observables, used * words);
    for (size_t position = 0; position < used; position++)
        if (variables[position] != QB_NONE) {
            weights[position] = model->weights[variables[position]];
            qb_model_flip_observables(model, variables[position],
                                      (uint8_t *)(observables + position * words));
        }
    return QB_OK;
}
