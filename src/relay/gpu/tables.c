#include "relay/gpu/tables.h"

#include "base/bits.h"
#include "base/parallel.h"
#include "relay/gpu/scalars.h"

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

/* Stores `count` values, `stride` entries apart. Consecutive half floats are the tiled kernel's
 * usual case, which a loop of its own makes faster. */
static void store_run(qb_precision precision, void *table, size_t first, size_t stride,
                      const double *values, size_t count) {
    if (precision == QB_FIXED && stride == 1)
        for (size_t k = 0; k < count; k++)
            store_scalar(QB_FIXED, table, first + k, values[k]);
    else
        for (size_t k = 0; k < count; k++)
            store_scalar(precision, table, first + k * stride, values[k]);
}

static size_t padded_count(const qb_positions *positions) {
    return qb_round_up(positions->count, positions->width * positions->packing);
}

size_t qb_leg_bytes(const qb_plan *plan, const qb_problem *problem) {
    return padded_count(&plan->positions) * qb_scalar_bytes(problem->settings.precision);
}

static void fill_leg(const qb_plan *plan, const qb_problem *problem, uint32_t leg, void *row) {
    enum { RUN = 256 };
    const qb_positions *positions = &plan->positions;
    double gammas[RUN];
    for (size_t first = 0, count; first < positions->count; first += count) {
        const uint32_t *variables = positions->variables + first;
        const size_t most = qb_min(RUN, positions->width - first % positions->width);
        const size_t place = qb_packed_place(first, positions->width, positions->packing);
        for (count = 0; variables[count] != QB_NONE;)
            if (++count == most)
                break;
        qb_gammas(problem, leg, variables, count, gammas);
        store_run(problem->settings.precision, row, place, positions->packing, gammas, count);
        count += count < most;
    }
}

typedef struct filling {
    const qb_plan *plan;
    const qb_problem *problem;
    size_t first_leg;
    char *rows;
} filling;

static qb_status fill_legs(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    const filling *self = context;
    const size_t bytes = qb_leg_bytes(self->plan, self->problem);
    for (size_t k = first; k < end; k++)
        fill_leg(self->plan, self->problem, (uint32_t)(self->first_leg + k),
                 self->rows + k * bytes);
    return QB_OK;
}

/* On a large model whose kernel is cached, filling the gammas is most of the time that a decoder
 * takes to start, so threads share the work. */
qb_status qb_fill_gammas(const qb_plan *plan, const qb_problem *problem, size_t first_leg,
                         size_t legs, void *rows) {
    enum { GAMMAS_AT_ONCE = 1 << 19 };
    return qb_parallel_for(problem->settings.threads, legs,
                           qb_divide_up(GAMMAS_AT_ONCE, plan->positions.count + 1), fill_legs,
                           &(filling){plan, problem, first_leg, rows});
}

static qb_status add_numbers(qb_plan *plan, const qb_problem *problem) {
    const qb_precision precision = problem->settings.precision;
    const qb_positions *positions = &plan->positions;
    uint8_t *priors, *scales;
    QB_NEW_TABLE(plan, "PRIORS", priors, qb_leg_bytes(plan, problem));
    QB_NEW_TABLE(plan, "SCALES", scales, QB_SCALE_STEPS * qb_word_bytes(precision));
    /* A position without a variable needs a positive prior, so that it never flips. */
    for (size_t at = 0; at < padded_count(positions); at++) {
        QB_TRY(qb_poll_at(at));
        const uint32_t variable = at < positions->count ? positions->variables[at] : QB_NONE;
        store_scalar(precision, priors, qb_packed_place(at, positions->width, positions->packing),
                     variable == QB_NONE ? 1 : qb_prior(problem, variable));
    }
    for (size_t k = 0; k < QB_SCALE_STEPS * qb_word_lanes(precision); k++)
        store_scalar(precision, scales, k,
                     qb_scale(problem, (uint32_t)(k / qb_word_lanes(precision))));
    return QB_OK;
}

static qb_status add_observables(qb_plan *plan, const qb_model *model) {
    const qb_lists lists = model->observables;
    QB_TRY(qb_plan_add_table(plan, "OBSERVABLE_STARTS", lists.starts,
                             (model->num_variables + 1) * sizeof *lists.starts));
    return qb_plan_add_table(plan, "OBSERVABLES", lists.items,
                             lists.starts[model->num_variables] * sizeof *lists.items);
}

qb_status qb_add_variable_tables(qb_plan *plan, const qb_problem *problem) {
    const uint32_t *variables = plan->positions.variables;
    const size_t count = plan->positions.count;
    uint32_t *weights, *classes;
    QB_TRY(add_numbers(plan, problem));
    QB_TRY(qb_plan_add_table(plan, "DETECTOR_OFFSET", problem->model->detector_offset,
                             qb_bytes_for(problem->model->num_detectors)));
    QB_TRY(qb_plan_add_table(plan, "VARIABLES", variables, count * sizeof *variables));
    QB_NEW_TABLE(plan, "WEIGHTS", weights, count);
    QB_NEW_TABLE(plan, "CLASSES", classes, count);
    for (size_t at = 0; at < count; at++)
        if (variables[at] != QB_NONE) {
            weights[at] = problem->model->weights[variables[at]];
            classes[at] = problem->model->classes[variables[at]];
        }
    return problem->model->num_observables > QB_CLASS_BITS ? add_observables(plan, problem->model)
                                                           : QB_OK;
}
