#include "relay/gpu/tiled/plan.h"

#include "base/bits.h"
#include "base/progress.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/sources.h"
#include "relay/gpu/tiled/layout.h"

#include <string.h>

enum {
    MOST_WORDS = 0xfffc,
    /* Groups that share a unit fill each other's waits at barriers, but more groups mean smaller
     * tiles. On an H200, 4 groups of 256 threads measured 10% to 14% slower than 2 of 512. */
    USUAL_GROUPS = 2,
    WORDS_PER_THREAD = 22,
    THREAD_GRAIN = 256,
    /* These registers for each thread limit the number of threads. On an H200, 2 groups of 1,024
     * threads, which spill with 32 registers, measured up to 12% slower than 2 of 768. */
    FIXED_REGISTERS = 40,
    FLOAT_REGISTERS = 64,
    /* Long pieces have fewer summaries to keep in device memory, but in a small tile they leave
     * threads idle. On an H200, pieces of 7 quads measured 11% to 13% slower than pieces of 15. */
    LARGE_TILE_WORDS = 1 << 14,
    LONG_PIECE_QUADS = 23,
    SHORT_PIECE_QUADS = 15,
};

static size_t highest_degree(const qb_model *model) {
    return qb_longest_list(model->checks, model->num_variables);
}

static qb_shape choose_shape(const qb_shape *wish, const qb_gpu_limits *limits,
                             qb_precision precision) {
    qb_shape shape = *wish;
    shape.tiled = 1;
    shape.blocks = shape.slices = shape.held_edges = QB_OPEN;
    shape.groups_per_unit =
        qb_wish_or(wish->groups_per_unit, qb_min(USUAL_GROUPS, limits->unit_groups));
    const size_t share =
        qb_min(limits->unit_local_bytes / shape.groups_per_unit - limits->reserved_local_bytes,
               limits->group_local_bytes);
    shape.tile_kib = qb_wish_or(wish->tile_kib, qb_max(1, share / 1024));
    const size_t words = 1024 * shape.tile_kib / qb_word_bytes(precision);
    const size_t registers = precision == QB_FIXED ? FIXED_REGISTERS : FLOAT_REGISTERS;
    const size_t unit_threads = qb_min(limits->unit_threads, limits->unit_registers / registers);
    const size_t most = qb_min(qb_min(words / WORDS_PER_THREAD, limits->group_threads),
                               unit_threads / shape.groups_per_unit);
    const size_t grain = most >= THREAD_GRAIN ? THREAD_GRAIN : limits->warp_threads;
    shape.threads = qb_wish_or(wish->threads, qb_max(1, most / grain) * grain);
    shape.piece_quads = qb_wish_or(wish->piece_quads,
                                   words > LARGE_TILE_WORDS ? LONG_PIECE_QUADS : SHORT_PIECE_QUADS);
    return shape;
}

/* Sets the layout's limits on tiles and pieces. A tile may be larger than the shape says, if one
 * variable alone needs that. */
static qb_status limit_tiles(qb_tiled_layout *layout, const qb_shape *shape, const qb_model *model,
                             const qb_gpu_limits *limits) {
    const size_t word_bytes = layout->word_bytes, degree = highest_degree(model);
    const size_t most_words =
        qb_min(MOST_WORDS, (limits->group_local_bytes - QB_CONTROL_BYTES) / word_bytes / 4 * 4);
    const size_t needed = qb_words_for_variable(degree, word_bytes);
    QB_REQUIRE(needed <= most_words, QB_ERROR_UNSUPPORTED,
               "an error flips %zu detectors, but the limit on this device is %zu; backend cpu has "
               "no such limit",
               degree, most_words * degree / needed);
    const size_t wanted = (1024 * shape->tile_kib - QB_CONTROL_BYTES) / word_bytes / 4 * 4;
    layout->word_limit = qb_max(needed, qb_min(wanted, most_words));
    layout->longest_piece = 4 * shape->piece_quads;
    return QB_OK;
}

static qb_status define_degrees(qb_plan *plan, const qb_model *model, size_t *highest_listed) {
    bool occurs[QB_WIDE + 1] = {0};
    for (size_t v = 0; v < model->num_variables; v++)
        occurs[qb_listed_degree(model, v)] = true;
    *highest_listed = 1;
    QB_TRY(qb_text_append(&plan->defines, "#define FOR_EACH_DEGREE(X)"));
    for (size_t degree = 1; degree <= QB_WIDE; degree++)
        if (occurs[degree]) {
            QB_TRY(qb_text_append(&plan->defines, " X(%zu)", degree));
            *highest_listed = degree < QB_WIDE ? degree : *highest_listed;
        }
    return qb_text_append(&plan->defines, "\n");
}

/* Adds the tables that the variables read:
 *   LISTS        Each position's list of 16-bit entries: its degree, then its messages' words. The
 *                first two entries of all positions come first, then the next two, and so on, so
 *                that neighbouring threads read neighbouring memory.
 *   EDGE_STARTS  Each position's first edge in the next two tables.
 *   EDGE_CHECKS  Each edge's check.
 *   WIDE_EDGES   For each edge of a wide variable, its message's word in the low half, and a spare
 *                word in the high half. */
static qb_status add_variable_side(qb_plan *plan, const qb_tiled_layout *layout,
                                   const qb_model *model, size_t highest_listed) {
    const size_t positions = layout->positions;
    uint16_t *lists;
    uint32_t *starts, *checks, *wide;
    QB_NEW_TABLE(plan, "LISTS", lists, qb_round_up(highest_listed + 1, 2) * positions);
    QB_NEW_TABLE(plan, "EDGE_STARTS", starts, positions + 1);
    QB_NEW_TABLE(plan, "EDGE_CHECKS", checks, model->num_edges);
    QB_NEW_TABLE(plan, "WIDE_EDGES", wide, highest_degree(model) >= QB_WIDE ? model->num_edges : 0);
    uint32_t at = 0;
    for (size_t tile = 0; tile < layout->num_tiles; tile++) {
        QB_TRY(qb_poll());
        uint32_t spare = layout->spare_words[tile];
        for (size_t position = layout->tiles[tile].first_position;
             position < layout->tiles[tile].end_position; position++) {
            const uint32_t variable = layout->variables[position];
            const uint32_t first = model->checks.starts[variable];
            const size_t degree = qb_list_length(model->checks, variable);
            lists[2 * position] = (uint16_t)qb_listed_degree(model, variable);
            starts[position] = at;
            for (size_t k = 0; k < degree; k++, at++) {
                const uint32_t word = layout->edge_words[first + k];
                checks[at] = model->checks.items[first + k];
                if (degree >= QB_WIDE)
                    wide[at] = spare++ << 16 | word;
                else
                    lists[2 * ((k + 1) / 2 * positions + position) + (k + 1) % 2] = (uint16_t)word;
            }
            starts[position + 1] = at;
        }
    }
    return QB_OK;
}

/* Computes the summary that the kernel's `summarize` would make of a piece whose messages are the
 * priors, as they are at the start of a leg. */
static void summarize_priors(const qb_tiled_layout *layout, const qb_problem *problem,
                             const double *priors, size_t piece, double minima[2],
                             uint32_t *place) {
    const qb_lists edges = layout->piece_edges;
    minima[0] = minima[1] = problem->message_limit;
    for (uint32_t k = edges.starts[piece]; k < edges.starts[piece + 1]; k++) {
        const double prior = priors[layout->edge_variables[edges.items[k]]];
        if (prior <= minima[0]) {
            minima[1] = minima[0];
            minima[0] = prior;
            *place = layout->edge_words[edges.items[k]] - layout->piece_words[piece];
        } else if (prior < minima[1]) {
            minima[1] = prior;
        }
    }
}

/* Adds the tables that the checks read. PIECES has each piece's first word in the low half and its
 * length in the high half. CHECK_PIECES lists each check's pieces, from where CHECK_STARTS says.
 * FRESH_PAIRS and FRESH_PLACES have each piece's summary at the start of a leg. */
static qb_status add_check_side(qb_plan *plan, const qb_tiled_layout *layout,
                                const qb_problem *problem) {
    const qb_model *model = problem->model;
    const qb_precision precision = problem->settings.precision;
    const size_t count = layout->num_pieces, word_bytes = layout->word_bytes;
    uint32_t *pieces, *places;
    uint8_t *pairs;
    double *priors;
    QB_TRY(qb_plan_add_table(plan, "TILES", layout->tiles, layout->num_tiles * sizeof(qb_tile)));
    QB_TRY(qb_plan_add_table(plan, "CHECK_STARTS", layout->check_starts,
                             (model->num_detectors + 1) * sizeof(uint32_t)));
    QB_TRY(
        qb_plan_add_table(plan, "CHECK_PIECES", layout->piece_indices, count * sizeof(uint32_t)));
    QB_NEW_TABLE(plan, "PIECES", pieces, count);
    QB_NEW_TABLE(plan, "FRESH_PAIRS", pairs, count * 2 * word_bytes);
    QB_NEW_TABLE(plan, "FRESH_PLACES", places, count);
    QB_TAKE(&plan->arena, priors, model->num_variables);
    for (size_t v = 0; v < model->num_variables; v++) {
        QB_TRY(qb_poll_at(v));
        priors[v] = qb_prior(problem, v);
    }
    for (size_t piece = 0; piece < count; piece++) {
        QB_TRY(qb_poll_at(piece));
        const size_t index = layout->piece_indices[piece];
        double minima[2];
        pieces[index] =
            qb_list_length(layout->piece_edges, piece) << 16 | layout->piece_words[piece];
        summarize_priors(layout, problem, priors, piece, minima, &places[index]);
        places[index] *= qb_word_lanes(precision) == 2 ? 0x10001 : 1;
        for (size_t k = 0; k < 2; k++) {
            const uint64_t word = qb_word_encode(precision, minima[k]);
            memcpy(pairs + (2 * index + k) * word_bytes, &word, word_bytes);
        }
    }
    return QB_OK;
}

/* Adds what the kernel needs in order to summarize a shot's own priors, which is nothing if shots
 * have none. PIECE_VARIABLES lists each piece's variables, from where PIECE_STARTS says. */
static qb_status add_own_priors(qb_plan *plan, const qb_tiled_layout *layout,
                                const qb_problem *problem) {
    const bool wanted = problem->settings.has_shot_priors;
    const size_t pieces = wanted ? layout->num_pieces : 0;
    const size_t edges = wanted ? problem->model->num_edges : 0;
    uint32_t *starts, *variables;
    QB_NEW_TABLE(plan, "PIECE_STARTS", starts, pieces);
    QB_NEW_TABLE(plan, "PIECE_VARIABLES", variables, edges);
    for (size_t piece = 0; piece < pieces; piece++)
        starts[layout->piece_indices[piece]] = layout->piece_edges.starts[piece];
    for (size_t piece = 0; piece < pieces; piece++) {
        QB_TRY(qb_poll_at(piece));
        const qb_lists lists = layout->piece_edges;
        const size_t first_word =
            layout->piece_words[piece] + -(size_t)qb_list_length(lists, piece) % 4;
        for (size_t k = lists.starts[piece]; k < lists.starts[piece + 1]; k++)
            variables[lists.starts[piece] + layout->edge_words[lists.items[k]] - first_word] =
                layout->edge_variables[lists.items[k]];
    }
    QB_TRY(qb_plan_add_scratch(plan, "OWN_PRIORS",
                               wanted ? layout->positions * layout->word_bytes : 0));
    QB_TRY(qb_plan_add_scratch(plan, "OWN_FRESH_PAIRS", pieces * 2 * layout->word_bytes));
    return qb_plan_add_scratch(plan, "OWN_FRESH_PLACES", pieces * sizeof(uint32_t));
}

static qb_status add_scratch(qb_plan *plan, const qb_tiled_layout *layout,
                             const qb_problem *problem) {
    const size_t checks = problem->model->num_detectors,
                 posterior_bytes = layout->positions * layout->word_bytes;
    const size_t pieces = layout->num_pieces, sign_words = qb_divide_up(plan->shape.piece_quads, 4);
    QB_TRY(qb_plan_add_scratch(plan, "POSTERIORS", posterior_bytes));
    QB_TRY(qb_plan_add_scratch(plan, "AVERAGES",
                               problem->settings.averages_posteriors ? posterior_bytes : 0));
    QB_TRY(qb_plan_add_scratch(plan, "PAIRS", pieces * 2 * layout->word_bytes));
    QB_TRY(qb_plan_add_scratch(plan, "PLACES", pieces * sizeof(uint32_t)));
    QB_TRY(qb_plan_add_scratch(plan, "SIGNS", pieces * sign_words * sizeof(uint32_t)));
    QB_TRY(qb_plan_add_scratch(plan, "RESIDUALS", checks * sizeof(uint32_t)));
    return qb_plan_add_scratch(plan, "LANES", QB_CONTROL_BYTES);
}

qb_status qb_plan_tiled(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                        const qb_shape *wish) {
    const qb_model *model = problem->model;
    qb_tiled_layout layout = {.word_bytes = qb_word_bytes(problem->settings.precision)};
    size_t highest_listed;
    plan->shape = choose_shape(wish, limits, problem->settings.precision);
    QB_TRY(limit_tiles(&layout, &plan->shape, model, limits));
    QB_TRY(qb_tiled_layout_init(&layout, model, &plan->arena));
    plan->source = qb_tiled_source;
    plan->local_bytes = layout.tile_words * layout.word_bytes + QB_CONTROL_BYTES;
    plan->positions = (qb_positions){layout.variables, layout.positions, layout.positions, 1};
    QB_TRY(define_degrees(plan, model, &highest_listed));
    QB_TRY(add_variable_side(plan, &layout, model, highest_listed));
    QB_TRY(add_check_side(plan, &layout, problem));
    QB_TRY(add_scratch(plan, &layout, problem));
    QB_TRY(add_own_priors(plan, &layout, problem));
    const qb_define defines[] = {
        {"TILES", layout.num_tiles},      {"TILE_WORDS", layout.tile_words},
        {"POSITIONS", layout.positions},  {"MAX_DEGREE", highest_listed},
        {"PIECES", layout.num_pieces},    {"PIECE_QUADS", plan->shape.piece_quads},
        {"CHECKS", model->num_detectors}, {"SCRATCH_BYTES", plan->scratch_bytes},
    };
    return qb_plan_define(plan, defines, QB_COUNT_OF(defines));
}
