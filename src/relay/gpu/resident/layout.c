#include "relay/gpu/resident/layout.h"

#include "relay/gpu/banks.h"
#include "relay/gpu/scalars.h"

#include <math.h>

enum {
    /* The kernel holds a detector's number in 16 bits. */
    MOST_DETECTORS = QB_NO_ENTRY,
    /* Blocks cut long checks into rows of this many quads, which keeps their threads even. */
    PIECE_QUADS = 15,
    MOST_USEFUL_BLOCKS = 8, /* Larger clusters leave more of an H100's units without work. */
};

/* With a quarter of their registers lacking, the gross code's sliced rows measured twice as fast as
 * the tiled kernel, and with all its detectors in eight blocks, 1.2 times. */
static const double BEARABLE_SHORTAGE = 1.0 / 3;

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

static qb_status require_registers(const qb_resident_layout *layout, const qb_gpu_limits *limits,
                                   double most_shortage) {
    QB_REQUIRE(qb_register_shortage(&layout->workload, limits, &layout->shape) <= most_shortage,
               QB_ERROR_UNSUPPORTED, "the resident kernel needs too many registers");
    return QB_OK;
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
    qb_workload *workload = &layout->workload;
    *workload = workload_of(problem, &layout->seats);
    workload->rows = whole->block_rows;
    workload->siblings = whole->most_siblings;
    workload->longest_row = whole->longest_row;
    workload->local_bytes = bytes_beside_rows(problem, wish->blocks) +
                            (layout->rows.message_words + posted) * word_bytes;
    layout->shape = qb_resident_shape(workload, limits, wish);
    return QB_OK;
}

/* Which edges can be held depends on the number of threads, and the rest of the shape on those
 * edges. So the rows are laid out before the edges are chosen, and again after. */
static qb_status lay_out_whole(qb_resident_layout *layout, const qb_problem *problem,
                               const qb_gpu_limits *limits, qb_shape wish, double most_shortage,
                               qb_arena *arena) {
    const qb_model *model = problem->model;
    qb_seats *seats = &layout->seats;
    if (wish.blocks > 1)
        wish.piece_quads = qb_wish_or(wish.piece_quads, PIECE_QUADS);
    QB_TRY(qb_cut_into_rows(&layout->whole, &layout->rows, model, seats, &wish, arena));
    QB_TRY(fit_whole_rows(layout, problem, limits, &wish, arena));
    wish.threads = layout->shape.threads;
    if (wish.held_edges == QB_OPEN)
        wish.held_edges = qb_gains_from_held_edges(layout->workload, limits, &layout->shape)
                              ? QB_MOST_HELD_EDGES
                              : 0;
    QB_TRY(qb_make_positions(seats, model, &wish, arena));
    QB_TRY(qb_give_rows_to_threads(&layout->whole, &layout->rows, seats, model, &wish, arena));
    layout->shape.held_edges = wish.held_edges = seats->held_rounds;
    if (seats->held_rounds)
        QB_TRY(fit_whole_rows(layout, problem, limits, &wish, arena));
    QB_REQUIRE_FIT(layout->workload.local_bytes, limits->group_local_bytes,
                   "bytes of local memory");
    QB_TRY(require_registers(layout, limits, most_shortage));
    return qb_place_variables(seats, model, &wish, arena);
}

static qb_status lay_out_sliced(qb_resident_layout *layout, const qb_problem *problem,
                                const qb_gpu_limits *limits, qb_shape wish, double most_shortage,
                                qb_arena *arena) {
    const qb_model *model = problem->model;
    const size_t other_bytes = bytes_beside_rows(problem, 1);
    QB_REQUIRE_FIT(other_bytes, limits->group_local_bytes, "bytes of local memory");
    qb_workload *workload = &layout->workload;
    *workload = workload_of(problem, &layout->seats);
    workload->rows = model->num_detectors;
    workload->longest_row = qb_longest_list(model->check_edges, model->num_detectors);
    workload->local_bytes = limits->group_local_bytes;
    layout->shape = qb_resident_shape(workload, limits, &wish);
    /* This comes before the search for slices, which can take a second. */
    QB_TRY(require_registers(layout, limits, most_shortage));
    QB_TRY(qb_make_positions(&layout->seats, model, &layout->shape, arena));
    QB_TRY(qb_place_variables(&layout->seats, model, &layout->shape, arena));
    QB_TRY(qb_lay_out_sliced_rows(
        &layout->sliced, &layout->rows, &layout->seats, model, wish.slices,
        (limits->group_local_bytes - other_bytes) / sizeof(uint32_t), arena));
    layout->shape.slices = layout->sliced.slices;
    workload->local_bytes = other_bytes + layout->rows.message_words * sizeof(uint32_t);
    return QB_OK;
}

/* Lays out the form that the wish's `blocks` and `slices` name, unless its threads would lack a
 * larger share of registers than `most_shortage`. */
static qb_status try_form(qb_resident_layout *layout, const qb_problem *problem,
                          const qb_gpu_limits *limits, qb_shape wish, double most_shortage,
                          qb_arena *arena) {
    const qb_model *model = problem->model;
    /* A held edge comes last in its variable's sum, and only in fixed is the order free. */
    if (problem->settings.precision != QB_FIXED || wish.slices)
        wish.held_edges = 0;
    *layout = (qb_resident_layout){0};
    /* Held edges and slices need fewer words, but past this no block has the registers for them. */
    QB_REQUIRE_FIT(model->num_edges, wish.blocks * QB_MOST_MESSAGE_WORDS, "edges");
    QB_REQUIRE_FIT(model->num_detectors, MOST_DETECTORS, "detectors");
    QB_TRY(qb_deal_to_blocks(&layout->seats, model, wish.blocks, arena));
    QB_TRY((wish.slices ? lay_out_sliced : lay_out_whole)(layout, problem, limits, wish,
                                                          most_shortage, arena));
    QB_REQUIRE_FIT(layout->rows.message_words, QB_MOST_MESSAGE_WORDS, "words of messages");
    return qb_seat_edges(&layout->seats, model, arena);
}

typedef struct form {
    size_t blocks, slices;
    double most_shortage;
} form;

/* Lists the forms to try, fastest first. A wish that names the blocks or the slices gets that form
 * or none. Lacking registers costs more than another block does: with 18 rounds of the gross code,
 * two blocks measured 29% faster than one. */
static size_t list_forms(const qb_problem *problem, const qb_gpu_limits *limits,
                         const qb_shape *wish, form *forms) {
    const size_t most_blocks = qb_min(MOST_USEFUL_BLOCKS, 1 + limits->further_blocks);
    const size_t wished_blocks = qb_blocks_of(wish);
    const bool can_slice = problem->settings.precision == QB_FIXED && wished_blocks == 1;
    size_t count = 0;
    if (wish->blocks != QB_OPEN || wish->slices != QB_OPEN) {
        forms[count++] =
            (form){wished_blocks, can_slice ? qb_wish_or(wish->slices, 0) : 0, INFINITY};
        return count;
    }
    forms[count++] = (form){1, 0, 0};
    if (can_slice)
        forms[count++] = (form){1, 1, BEARABLE_SHORTAGE};
    for (size_t blocks = 2; blocks <= most_blocks; blocks++)
        forms[count++] = (form){blocks, 0, blocks == most_blocks ? BEARABLE_SHORTAGE : 0};
    forms[count++] = (form){1, 0, INFINITY};
    return count;
}

static qb_status take_first_form(qb_resident_layout *layout, const qb_problem *problem,
                                 const qb_gpu_limits *limits, qb_shape wish, qb_arena *arena) {
    form forms[MOST_USEFUL_BLOCKS + 2];
    const size_t count = list_forms(problem, limits, &wish, forms);
    qb_status status = QB_ERROR_UNSUPPORTED;
    for (size_t k = 0; k < count && status == QB_ERROR_UNSUPPORTED; k++) {
        wish.blocks = forms[k].blocks;
        wish.slices = forms[k].slices;
        status = try_form(layout, problem, limits, wish, forms[k].most_shortage, arena);
    }
    return status;
}

qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena) {
    const qb_model *model = problem->model;
    const qb_precision precision = problem->settings.precision;
    QB_TRY(take_first_form(layout, problem, limits, *wish, arena));
    const qb_seating seating = {
        model->num_edges,         layout->seats.slots * layout->seats.threads,
        qb_word_bytes(precision), layout->rows.piece_edges,
        layout->rows.edge_pieces, layout->seats.edge_seats,
        layout->rows.edge_words,  precision == QB_FIXED ? model->checks.starts : NULL,
        model->num_variables};
    return qb_spread_over_banks(&seating, arena);
}
