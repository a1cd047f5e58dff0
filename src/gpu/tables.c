#include "gpu/tables.h"

#include "base/bits.h"
#include "gpu/kernels/interface.h"
#include "gpu/scalars.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tables are in the GPU's byte order");

enum { LARGEST_TABLE = 1 << 30 };

static qb_status take_table(qb_arena *arena, qb_gpu_table *table, size_t count, size_t item_bytes,
                            const char *name) {
    QB_REQUIRE(count <= LARGEST_TABLE / item_bytes, QB_ERROR_UNSUPPORTED,
               "the table of %s would take %zu x %zu bytes, but the limit is %d; backend auto can "
               "decode without it",
               name, count, item_bytes, LARGEST_TABLE);
    table->bytes = qb_max(count, 1) * item_bytes;
    table->data = qb_arena_take(arena, table->bytes, 1);
    return table->data ? QB_OK : QB_ERROR_MEMORY;
}

/* Where item step * threads + thread goes in a table by thread with `packing` items an entry. */
static size_t by_thread(size_t item, size_t threads, size_t packing) {
    const size_t step = item / threads;
    return (step / packing * threads + item % threads) * packing + step % packing;
}

static void store_scalar(qb_precision precision, void *table, size_t index, double value) {
    const uint64_t bits = qb_scalar_encode(precision, value);
    memcpy((char *)table + index * qb_scalar_bytes(precision), &bits, qb_scalar_bytes(precision));
}

static qb_status make_numbers(const qb_problem *problem, const qb_plan *plan, qb_arena *arena,
                              qb_gpu_table *tables) {
    const qb_precision precision = problem->settings.precision;
    const size_t threads = plan->shape.threads, legs = problem->settings.later_legs + 1;
    const size_t per_leg = qb_round_up(plan->rounds, plan->lanes) * threads;
    const size_t bytes = qb_scalar_bytes(precision), count = problem->model->num_variables;
    qb_gpu_table *priors = &tables[QB_TABLE_PRIORS], *gammas = &tables[QB_TABLE_GAMMAS],
                 *scales = &tables[QB_TABLE_SCALES];
    QB_TRY(take_table(arena, priors, per_leg, bytes, "priors"));
    QB_TRY(take_table(arena, gammas, legs, per_leg * bytes, "every leg's gammas (num_sets)"));
    QB_TRY(take_table(arena, scales, QB_SCALE_STEPS, plan->word_bytes, "scales"));

    /* A position without a variable needs a positive prior, so that it never flips. */
    for (size_t position = 0; position < per_leg; position++)
        store_scalar(precision, priors->data, by_thread(position, threads, plan->lanes),
                     position < count ? qb_prior(problem, plan->variables_by_position[position])
                                      : 1);
    for (size_t position = 0; position < count; position++) {
        const size_t place = by_thread(position, threads, plan->lanes);
        for (uint32_t leg = 0; leg < legs; leg++)
            store_scalar(precision, gammas->data, leg * per_leg + place,
                         qb_gamma(problem, leg, plan->variables_by_position[position]));
    }
    for (size_t k = 0; k < QB_SCALE_STEPS * plan->lanes; k++)
        store_scalar(precision, scales->data, k, qb_scale(problem, (uint32_t)(k / plan->lanes)));
    return QB_OK;
}

static qb_status make_check_side(const qb_model *model, const qb_plan *plan, qb_arena *arena,
                                 qb_gpu_table *tables) {
    const size_t threads = plan->shape.threads, num_rows = plan->row_rounds * threads;
    QB_TRY(take_table(arena, &tables[QB_TABLE_ADDRESSES], qb_round_up(plan->slots, 2) * threads,
                      sizeof(uint16_t), "addresses"));
    QB_TRY(take_table(arena, &tables[QB_TABLE_ROWS], num_rows, sizeof(uint32_t), "rows"));
    uint16_t *addresses = tables[QB_TABLE_ADDRESSES].data;
    uint32_t *rows = tables[QB_TABLE_ROWS].data;
    for (size_t edge = 0; edge < model->num_edges; edge++)
        addresses[by_thread(plan->edge_seats[edge], threads, 2)] = (uint16_t)plan->edge_words[edge];
    for (size_t row = 0; row < num_rows; row++)
        rows[row] = QB_NONE;
    for (uint32_t check = 0; check < model->num_detectors; check++)
        rows[plan->rows_by_check[check]] =
            check | (qb_bit(model->detector_offset, check) ? QB_ROW_INVERTED : 0);
    return QB_OK;
}

static qb_status make_variable_side(const qb_model *model, const qb_plan *plan, qb_arena *arena,
                                    qb_gpu_table *tables) {
    const size_t positions = plan->rounds * plan->shape.threads;
    const size_t width = qb_round_up(plan->max_degree, 2);
    const size_t observable_words = qb_divide_up(model->num_observables, 32);
    QB_TRY(take_table(arena, &tables[QB_TABLE_VARIABLES], positions, 4, "variables"));
    QB_TRY(take_table(arena, &tables[QB_TABLE_VARIABLE_ROWS], positions * width, 2, "edges"));
    QB_TRY(take_table(arena, &tables[QB_TABLE_WEIGHTS], positions, 4, "weights"));
    QB_TRY(take_table(arena, &tables[QB_TABLE_OBSERVABLES], model->num_variables * observable_words,
                      4, "observables"));
    uint32_t *variables = tables[QB_TABLE_VARIABLES].data, *weights = tables[QB_TABLE_WEIGHTS].data;
    uint32_t *observables = tables[QB_TABLE_OBSERVABLES].data;
    uint16_t *rows = tables[QB_TABLE_VARIABLE_ROWS].data;
    memset(variables, 0xff, tables[QB_TABLE_VARIABLES].bytes);
    memset(rows, 0xff, tables[QB_TABLE_VARIABLE_ROWS].bytes);
    for (size_t position = 0; position < model->num_variables; position++) {
        const uint32_t variable = variables[position] = plan->variables_by_position[position];
        const uint32_t *checks = model->checks.items + model->checks.starts[variable];
        for (size_t k = 0; k < qb_list_length(model->checks, variable); k++)
            rows[position * width + k] = (uint16_t)plan->rows_by_check[checks[k]];
        weights[position] = model->weights[variable];
        qb_model_flip_observables(model, variable,
                                  (uint8_t *)(observables + position * observable_words));
    }
    return QB_OK;
}

qb_status qb_make_tables(const qb_problem *problem, const qb_plan *plan, qb_arena *arena,
                         qb_gpu_table tables[QB_TABLE_COUNT]) {
    QB_TRY(make_numbers(problem, plan, arena, tables));
    QB_TRY(make_check_side(problem->model, plan, arena, tables));
    return make_variable_side(problem->model, plan, arena, tables);
}
