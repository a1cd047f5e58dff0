#include "gpu/plan.h"

#include "base/bits.h"
#include "gpu/banks.h"
#include "gpu/kernels/interface.h"

enum {
    /* Addresses, rows and counts of rows are 16 bits each. */
    MOST_WORDS = 0xffff,
    MOST_ROWS = 0xffff - 1024,
    /* The kernel is unrolled over a thread's edges, and compiling takes too long past these. */
    MOST_SLOTS = 512,
    HIGHEST_DEGREE = 128,
    VECTOR_BYTES = 16,
};

#define REQUIRE_FIT(amount, limit, what)                                                           \
    QB_REQUIRE((amount) <= (limit), QB_ERROR_UNSUPPORTED,                                          \
               "the model is too large for this GPU's chip: it needs %zu %s, but the limit is "    \
               "%zu; backend auto can decode it",                                                  \
               (size_t)(amount), what, (size_t)(limit))

/* Whole quads, and an odd number of vectors, which puts neighbouring rows in different banks. */
static size_t stride_for(const qb_plan *plan, size_t degree) {
    const size_t vectors = qb_round_up(degree, 4) * plan->word_bytes / VECTOR_BYTES;
    return (vectors | 1) * VECTOR_BYTES / plan->word_bytes;
}

static qb_status lay_out_rows(qb_plan *plan, const qb_model *model, size_t warp, qb_arena *arena) {
    const qb_lists edges = model->check_edges;
    QB_TAKE(arena, plan->checks_by_row, model->num_detectors);
    QB_TRY(qb_sort_by_length(edges, 0, model->num_detectors, plan->checks_by_row));
    QB_TAKE(arena, plan->rows_by_check, model->num_detectors);
    QB_TAKE(arena, plan->bands, qb_divide_up(model->num_detectors, warp));
    QB_TAKE(arena, plan->edge_words, model->num_edges);
    qb_band *band = NULL;
    for (size_t row = 0; row < model->num_detectors; row++) {
        const uint32_t check = plan->checks_by_row[row];
        const size_t degree = qb_list_length(edges, check);
        plan->rows_by_check[check] = (uint32_t)row;
        if (row % warp == 0) {
            const size_t last = qb_min(row + warp, model->num_detectors) - 1;
            const size_t shortest = qb_list_length(edges, plan->checks_by_row[last]);
            if (!band || band->longest != degree || band->shortest != shortest) {
                band = &plan->bands[plan->num_bands++];
                *band = (qb_band){
                    row,      0,     plan->message_words, degree ? stride_for(plan, degree) : 0,
                    shortest, degree};
            }
        }
        for (size_t k = 0; k < degree; k++)
            plan->edge_words[edges.items[edges.starts[check] + k]] =
                (uint32_t)(plan->message_words + k);
        band->rows++;
        plan->message_words += band->stride;
    }
    plan->message_words = qb_max(plan->message_words, 4);
    return QB_OK;
}

static qb_status lay_out_variables(qb_plan *plan, const qb_model *model, qb_arena *arena) {
    const size_t threads = plan->shape.threads, count = model->num_variables;
    QB_TAKE(arena, plan->variables_by_position, count);
    QB_TRY(qb_sort_by_length(model->checks, 0, count, plan->variables_by_position));
    plan->rounds = qb_max(1, qb_divide_up(count, threads));
    QB_TAKE(arena, plan->round_starts, plan->rounds + 1);
    for (size_t round = 0; round < plan->rounds; round++) {
        plan->slots +=
            count ? qb_list_length(model->checks, plan->variables_by_position[round * threads]) : 1;
        plan->round_starts[round + 1] = (uint32_t)plan->slots;
    }
    plan->max_degree = plan->round_starts[1];
    if (count)
        plan->min_degree = qb_list_length(model->checks, plan->variables_by_position[count - 1]);
    REQUIRE_FIT(plan->max_degree, HIGHEST_DEGREE, "detectors for one error");
    REQUIRE_FIT(plan->slots, MOST_SLOTS, "edges a thread");

    QB_TAKE(arena, plan->slot_threads, plan->slots);
    QB_TAKE(arena, plan->edge_seats, model->num_edges);
    for (size_t position = 0; position < count; position++) {
        const uint32_t variable = plan->variables_by_position[position];
        for (size_t k = 0; k < qb_list_length(model->checks, variable); k++) {
            const size_t slot = plan->round_starts[position / threads] + k;
            plan->slot_threads[slot]++;
            plan->edge_seats[model->checks.starts[variable] + k] =
                (uint32_t)(slot * threads + position % threads);
        }
    }
    return QB_OK;
}

qb_status qb_plan_init(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                       qb_arena *arena) {
    const qb_model *model = problem->model;
    const qb_precision precision = problem->settings.precision;
    *plan = (qb_plan){.lanes = precision == QB_FIXED ? 2 : 1,
                      .word_bytes = precision == QB_FLOAT64 ? 8 : 4};
    REQUIRE_FIT(model->num_detectors, MOST_ROWS, "detectors");
    QB_TRY(lay_out_rows(plan, model, limits->warp_threads, arena));

    const qb_workload workload = {.variables = model->num_variables,
                                  .edges = model->num_edges,
                                  .checks = model->num_detectors,
                                  .longest_row = plan->num_bands ? plan->bands[0].longest : 0,
                                  .message_bytes = plan->message_words * plan->word_bytes,
                                  .precision = precision,
                                  .has_memory = qb_has_memory(&problem->settings)};
    QB_TRY(qb_choose_shape(&workload, limits, &plan->shape));
    plan->row_rounds = qb_max(1, qb_divide_up(model->num_detectors, plan->shape.threads));
    plan->local_bytes = workload.message_bytes + QB_CONTROL_BYTES +
                        plan->row_rounds * plan->shape.threads * sizeof(uint32_t);
    REQUIRE_FIT(plan->local_bytes, limits->group_local_bytes, "bytes of local memory");
    REQUIRE_FIT(plan->message_words, MOST_WORDS, "words of messages");

    QB_TRY(lay_out_variables(plan, model, arena));
    return qb_spread_over_banks(plan, model, arena);
}
