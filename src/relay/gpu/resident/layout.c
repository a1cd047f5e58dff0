#include "relay/gpu/resident/layout.h"

#include "relay/gpu/banks.h"
#include "relay/gpu/scalars.h"

enum {
    /* The kernel holds a detector's number in 16 bits. */
    MOST_DETECTORS = QB_NO_ENTRY,
    /* Blocks cut long checks into rows of this many quads, which keeps their threads evenly busy.
     */
    PIECE_QUADS = 15,
};

/* The local memory that a block needs for all but its rows. state.cl's Chip has the details. */
static size_t bytes_beside_rows(const qb_problem *problem, size_t blocks) {
    const qb_model *model = problem->model;
    const size_t flips = model->num_variables / 32 / qb_max(blocks, 1) + 1;
    const size_t residuals = model->num_detectors / 128 * 4 + 4;
    return QB_CONTROL_BYTES +
           qb_word_lanes(problem->settings.precision) * (flips + residuals) * sizeof(uint32_t);
}

static qb_workload workload_of(const qb_problem *problem, const qb_seats *seats) {
    return (qb_workload){.variables = seats->block_variables,
                         .edges = seats->block_edges,
                         .held_edges = seats->held_rounds,
                         .precision = problem->settings.precision,
                         .has_memory = qb_has_memory(&problem->settings) ||
                                       problem->settings.averages_posteriors,
                         .has_shot_priors = problem->settings.has_shot_priors};
}

/* Lays out the rows as they now are, and chooses the shape that suits them. */
static qb_status fit_whole_rows(qb_resident_layout *layout, const qb_problem *problem,
                                const qb_gpu_limits *limits, const qb_shape *wish,
                                qb_arena *arena) {
    const size_t word_bytes = qb_word_bytes(problem->settings.precision);
    qb_whole_rows *whole = &layout->whole;
    QB_TRY(qb_lay_out_bands(whole, &layout->rows, wish->blocks, word_bytes, limits->warp_threads,
                            arena));
    const size_t posted = whole->most_siblings ? qb_round_up(whole->block_rows, 4) : 0;
    layout->local_bytes = bytes_beside_rows(problem, wish->blocks) +
                          (layout->rows.message_words + posted) * word_bytes;
    qb_workload workload = workload_of(problem, &layout->seats);
    workload.rows = whole->block_rows;
    workload.siblings = whole->most_siblings;
    workload.longest_row = whole->longest_row;
    workload.local_bytes = layout->local_bytes;
    layout->shape = qb_resident_shape(&workload, limits, wish);
    return QB_OK;
}

/* Which edges can be held depends on the number of threads, and the rest of the shape on those
 * edges. So the rows are laid out before the edges are chosen, and again after. */
static qb_status lay_out_whole(qb_resident_layout *layout, const qb_problem *problem,
                               const qb_gpu_limits *limits, qb_shape wish, qb_arena *arena) {
    const qb_model *model = problem->model;
    qb_seats *seats = &layout->seats;
    if (wish.blocks > 1)
        wish.piece_quads = qb_wish_or(wish.piece_quads, PIECE_QUADS);
    QB_TRY(qb_cut_into_rows(&layout->whole, &layout->rows, model, seats, &wish, arena));
    QB_TRY(fit_whole_rows(layout, problem, limits, &wish, arena));
    wish.threads = layout->shape.threads;
    QB_TRY(qb_make_positions(seats, model, &wish, arena));
    QB_TRY(qb_give_rows_to_threads(&layout->whole, &layout->rows, seats, model, &wish, arena));
    wish.held_edges = seats->held_rounds;
    QB_TRY(fit_whole_rows(layout, problem, limits, &wish, arena));
    QB_REQUIRE_FIT(layout->local_bytes, limits->group_local_bytes, "bytes of local memory");
    return qb_place_variables(seats, model, &wish, arena);
}

static qb_status lay_out_sliced(qb_resident_layout *layout, const qb_problem *problem,
                                const qb_gpu_limits *limits, qb_shape wish, qb_arena *arena) {
    const qb_model *model = problem->model;
    layout->local_bytes = bytes_beside_rows(problem, 1);
    QB_REQUIRE_FIT(layout->local_bytes, limits->group_local_bytes, "bytes of local memory");
    qb_workload workload = workload_of(problem, &layout->seats);
    workload.rows = model->num_detectors;
    for (size_t check = 0; check < model->num_detectors; check++)
        workload.longest_row =
            qb_max(workload.longest_row, qb_list_length(model->check_edges, check));
    workload.local_bytes = limits->group_local_bytes;
    layout->shape = qb_resident_shape(&workload, limits, &wish);
    QB_TRY(qb_make_positions(&layout->seats, model, &layout->shape, arena));
    QB_TRY(qb_place_variables(&layout->seats, model, &layout->shape, arena));
    QB_TRY(qb_lay_out_sliced_rows(
        &layout->sliced, &layout->rows, &layout->seats, model, wish.slices,
        (limits->group_local_bytes - layout->local_bytes) / sizeof(uint32_t), arena));
    layout->shape.slices = layout->sliced.slices;
    layout->local_bytes += layout->rows.message_words * sizeof(uint32_t);
    return QB_OK;
}

qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena) {
    const qb_model *model = problem->model;
    const bool is_fixed = problem->settings.precision == QB_FIXED;
    qb_shape settled = *wish;
    settled.blocks = qb_wish_or(wish->blocks, 1);
    settled.slices = is_fixed && settled.blocks == 1 ? qb_wish_or(wish->slices, 0) : 0;
    /* A held edge comes last in its variable's sum, and only in fixed is the order free. */
    settled.held_edges = is_fixed && !settled.slices ? qb_wish_or(wish->held_edges, 0) : 0;
    *layout = (qb_resident_layout){0};
    /* Held edges and slices need fewer words, but past this no block has the registers for them. */
    QB_REQUIRE_FIT(model->num_edges, settled.blocks * QB_MOST_MESSAGE_WORDS, "edges");
    QB_REQUIRE_FIT(model->num_detectors, MOST_DETECTORS, "detectors");
    QB_TRY(qb_deal_to_blocks(&layout->seats, model, settled.blocks, arena));
    QB_TRY(
        (settled.slices ? lay_out_sliced : lay_out_whole)(layout, problem, limits, settled, arena));
    QB_REQUIRE_FIT(layout->rows.message_words, QB_MOST_MESSAGE_WORDS, "words of messages");
    QB_TRY(qb_seat_edges(&layout->seats, model, arena));
    const qb_seating seating = {model->num_edges,
                                layout->seats.slots * layout->seats.threads,
                                qb_word_bytes(problem->settings.precision),
                                layout->rows.piece_edges,
                                layout->rows.edge_pieces,
                                layout->seats.edge_seats,
                                layout->rows.edge_words,
                                is_fixed ? model->checks.starts : NULL,
                                model->num_variables};
    return qb_spread_over_banks(&seating, arena);
}
