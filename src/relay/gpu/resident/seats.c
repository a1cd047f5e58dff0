#include "relay/gpu/resident/seats.h"

#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/resident/rows.h"

#include <string.h>

/* The kernel is unrolled over a thread's edges, and compiling takes too long past these. */
enum { MOST_SLOTS = 512, HIGHEST_DEGREE = 128 };

/* Blocks get equal shares of the edges. Taking the variables in the order of their first check
 * leaves few checks with edges in two blocks, if detectors are numbered in time or space. */
qb_status qb_deal_to_blocks(qb_seats *seats, const qb_model *model, size_t blocks,
                            qb_arena *arena) {
    uint32_t *order, *variables, *edges;
    QB_TAKE(arena, seats->variable_blocks, model->num_variables);
    QB_TAKE(arena, variables, blocks);
    QB_TAKE(arena, edges, blocks);
    QB_TRY(qb_sort_by_first_item(model->checks, model->num_variables, model->num_detectors, arena,
                                 &order));
    for (size_t k = 0, dealt = 0; k < model->num_variables; k++) {
        const size_t block = dealt * blocks / model->num_edges;
        const uint32_t degree = qb_list_length(model->checks, order[k]);
        QB_REQUIRE_FIT(degree, HIGHEST_DEGREE, "detectors for one error");
        seats->variable_blocks[order[k]] = (uint32_t)block;
        seats->block_variables = qb_max(seats->block_variables, ++variables[block]);
        seats->block_edges = qb_max(seats->block_edges, edges[block] += degree);
        dealt += degree;
    }
    return QB_OK;
}

qb_status qb_make_positions(qb_seats *seats, const qb_model *model, const qb_shape *shape,
                            qb_arena *arena) {
    /* This spares the later steps a model that qb_seat_edges would refuse. */
    QB_REQUIRE_FIT(seats->block_edges / shape->threads, MOST_SLOTS, "edges a thread");
    seats->threads = qb_group_threads(shape);
    seats->rounds = qb_max(1, qb_divide_up(seats->block_variables, shape->threads));
    QB_TAKE(arena, seats->variables, seats->rounds * seats->threads);
    QB_TAKE(arena, seats->held_edge_of, model->num_variables);
    memset(seats->variables, 0xff, seats->rounds * seats->threads * sizeof *seats->variables);
    memset(seats->held_edge_of, 0xff, model->num_variables * sizeof *seats->held_edge_of);
    return QB_OK;
}

qb_status qb_place_variables(qb_seats *seats, const qb_model *model, const qb_shape *shape,
                             qb_arena *arena) {
    uint32_t *order, *placed, *positions = seats->variables + seats->held_rounds * seats->threads;
    QB_TAKE(arena, order, model->num_variables);
    QB_TAKE(arena, placed, shape->blocks);
    QB_TRY(qb_sort_by_length(model->checks, 0, model->num_variables, order));
    for (size_t k = 0; k < model->num_variables; k++) {
        const uint32_t block = seats->variable_blocks[order[k]];
        if (seats->held_edge_of[order[k]] == QB_NONE)
            positions[qb_place_in_group(shape, block, placed[block]++)] = order[k];
    }
    return QB_OK;
}

size_t qb_degree_at(const qb_seats *seats, const qb_model *model, size_t position) {
    const uint32_t variable = seats->variables[position];
    return variable == QB_NONE ? 0 : qb_list_length(model->checks, variable);
}

static void count_slots(qb_seats *seats, const qb_model *model) {
    for (size_t round = 0; round < seats->rounds; round++) {
        size_t highest = 1;
        for (size_t thread = 0; thread < seats->threads; thread++) {
            const size_t degree = qb_degree_at(seats, model, round * seats->threads + thread);
            highest = qb_max(highest, degree);
            if (degree && (!seats->min_degree || degree < seats->min_degree))
                seats->min_degree = degree;
        }
        seats->max_degree = qb_max(seats->max_degree, highest);
        seats->slots += highest - (round < seats->held_rounds);
        seats->round_starts[round + 1] = (uint32_t)seats->slots;
    }
}

qb_status qb_seat_edges(qb_seats *seats, const qb_model *model, qb_arena *arena) {
    const size_t threads = seats->threads;
    QB_TAKE(arena, seats->round_starts, seats->rounds + 1);
    count_slots(seats, model);
    QB_REQUIRE_FIT(seats->slots, MOST_SLOTS, "edges a thread");

    QB_TAKE(arena, seats->slot_edges, seats->slots + 1);
    QB_TAKE(arena, seats->edge_seats, model->num_edges);
    memset(seats->edge_seats, 0xff, model->num_edges * sizeof *seats->edge_seats);
    for (size_t position = 0; position < seats->rounds * threads; position++) {
        const uint32_t variable = seats->variables[position];
        size_t slot = seats->round_starts[position / threads];
        for (size_t k = 0; k < qb_degree_at(seats, model, position); k++) {
            const size_t edge = model->checks.starts[variable] + k;
            if (edge == seats->held_edge_of[variable])
                continue;
            seats->slot_edges[slot]++;
            seats->edge_seats[edge] = (uint32_t)(slot++ * threads + position % threads);
        }
    }
    return QB_OK;
}
