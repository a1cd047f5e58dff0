#include "relay/gpu/resident/layout.h"

#include "base/bits.h"
#include "relay/gpu/banks.h"
#include "relay/gpu/scalars.h"

#include <string.h>

enum {
    /* The kernel holds a message's address, a row's number and a count of rows in 16 bits each. */
    MOST_WORDS = 0xffff,
    MOST_ROWS = 0xffff - 1024,
    /* The kernel is unrolled over a thread's edges, and compiling takes too long past these. */
    MOST_SLOTS = 512,
    HIGHEST_DEGREE = 128,
};

#define REQUIRE_FIT(amount, limit, what)                                                           \
    QB_REQUIRE((amount) <= (limit), QB_ERROR_UNSUPPORTED,                                          \
               "the resident kernel needs %zu %s, but the limit is %zu", (size_t)(amount), what,   \
               (size_t)(limit))

static qb_status lay_out_rows(qb_resident_layout *layout, const qb_model *model, size_t warp,
                              qb_arena *arena) {
    const qb_lists edges = model->check_edges;
    QB_TAKE(arena, layout->checks_by_row, model->num_detectors);
    QB_TRY(qb_sort_by_length(edges, 0, model->num_detectors, layout->checks_by_row));
    QB_TAKE(arena, layout->rows_by_check, model->num_detectors);
    QB_TAKE(arena, layout->bands, qb_divide_up(model->num_detectors, warp));
    QB_TAKE(arena, layout->edge_words, model->num_edges);
    qb_band *band = NULL;
    for (size_t row = 0; row < model->num_detectors; row++) {
        const uint32_t check = layout->checks_by_row[row];
        const size_t degree = qb_list_length(edges, check);
        layout->rows_by_check[check] = (uint32_t)row;
        if (row % warp == 0) {
            const size_t last = qb_min(row + warp, model->num_detectors) - 1;
            const size_t shortest = qb_list_length(edges, layout->checks_by_row[last]);
            if (!band || band->longest != degree || band->shortest != shortest) {
                band = &layout->bands[layout->num_bands++];
                *band = (qb_band){row,
                                  0,
                                  layout->message_words,
                                  qb_row_stride(degree, layout->word_bytes),
                                  shortest,
                                  degree};
            }
        }
        for (size_t k = 0; k < degree; k++)
            layout->edge_words[edges.items[edges.starts[check] + k]] =
                (uint32_t)(layout->message_words + k);
        band->rows++;
        layout->message_words += band->stride;
    }
    layout->message_words = qb_max(layout->message_words, 4);
    return QB_OK;
}

static qb_status lay_out_variables(qb_resident_layout *layout, const qb_model *model,
                                   qb_arena *arena) {
    const size_t threads = layout->shape.threads, count = model->num_variables;
    layout->rounds = qb_max(1, qb_divide_up(count, threads));
    QB_TAKE(arena, layout->variables_by_position, layout->rounds * threads);
    memset(layout->variables_by_position, 0xff, layout->rounds * threads * sizeof(uint32_t));
    QB_TRY(qb_sort_by_length(model->checks, 0, count, layout->variables_by_position));
    QB_TAKE(arena, layout->round_starts, layout->rounds + 1);
    for (size_t round = 0; round < layout->rounds; round++) {
        layout->slots +=
            count ? qb_list_length(model->checks, layout->variables_by_position[round * threads])
                  : 1;
        layout->round_starts[round + 1] = (uint32_t)layout->slots;
    }
    layout->max_degree = layout->round_starts[1];
    if (count)
        layout->min_degree =
            qb_list_length(model->checks, layout->variables_by_position[count - 1]);
    REQUIRE_FIT(layout->max_degree, HIGHEST_DEGREE, "detectors for one error");
    REQUIRE_FIT(layout->slots, MOST_SLOTS, "edges a thread");

    QB_TAKE(arena, layout->slot_threads, layout->slots);
    QB_TAKE(arena, layout->edge_seats, model->num_edges);
    for (size_t position = 0; position < count; position++) {
        const uint32_t variable = layout->variables_by_position[position];
        for (size_t k = 0; k < qb_list_length(model->checks, variable); k++) {
            const size_t slot = layout->round_starts[position / threads] + k;
            layout->slot_threads[slot]++;
            layout->edge_seats[model->checks.starts[variable] + k] =
                (uint32_t)(slot * threads + position % threads);
        }
    }
    return QB_OK;
}

qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena) {
    const qb_model *model = problem->model;
    const qb_precision precision = problem->settings.precision;
    *layout = (qb_resident_layout){.word_bytes = qb_word_bytes(precision)};
    REQUIRE_FIT(model->num_edges, MOST_WORDS, "edges");
    REQUIRE_FIT(model->num_detectors, MOST_ROWS, "detectors");
    QB_TRY(lay_out_rows(layout, model, limits->warp_threads, arena));

    const qb_workload workload = {.variables = model->num_variables,
                                  .edges = model->num_edges,
                                  .checks = model->num_detectors,
                                  .longest_row = layout->num_bands ? layout->bands[0].longest : 0,
                                  .message_bytes = layout->message_words * layout->word_bytes,
                                  .precision = precision,
                                  .has_memory = qb_has_memory(&problem->settings) ||
                                                problem->settings.averages_posteriors,
                                  .has_shot_priors = problem->settings.has_shot_priors};
    layout->shape = qb_resident_shape(&workload, limits, wish);
    layout->row_rounds = qb_max(1, qb_divide_up(model->num_detectors, layout->shape.threads));
    const size_t flip_words =
        qb_word_lanes(problem->settings.precision) * (model->num_variables / 32 + 1);
    const size_t residual_words = layout->row_rounds * layout->shape.threads;
    layout->local_bytes = workload.message_bytes + QB_CONTROL_BYTES +
                          (flip_words + residual_words) * sizeof(uint32_t);
    REQUIRE_FIT(layout->local_bytes, limits->group_local_bytes, "bytes of local memory");
    REQUIRE_FIT(layout->message_words, MOST_WORDS, "words of messages");

    QB_TRY(lay_out_variables(layout, model, arena));
    const qb_seating seating = {
        model->num_edges,    layout->slots * layout->shape.threads,
        layout->word_bytes,  model->check_edges,
        model->checks.items, layout->edge_seats,
        layout->edge_words,  precision == QB_FIXED ? model->checks.starts : NULL,
        model->num_variables};
    return qb_spread_over_banks(&seating, arena);
}
