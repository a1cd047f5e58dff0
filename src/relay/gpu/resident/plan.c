#include "relay/gpu/resident/plan.h"

#include "base/bits.h"
#include "relay/gpu/resident/layout.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/sources.h"
#include "relay/gpu/tables.h"

#include <string.h>

static qb_status define_layout(qb_plan *plan, const qb_resident_layout *layout,
                               const qb_model *model) {
    const qb_seats *seats = &layout->seats;
    const qb_define defines[] = {
        {"NUM_VARIABLES", model->num_variables},
        {"NUM_CHECKS", model->num_detectors},
        {"SLICES", layout->shape.slices},
        {"LOOKAHEAD", layout->shape.lookahead},
        {"UNPACK_ONCE", layout->shape.unpack_once},
        {"HASH_BITS", layout->shape.hash_bits},
        {"MESSAGE_WORDS", layout->rows.message_words},
        {"ROW_ROUNDS", layout->rows.rounds},
        {"ROUNDS", seats->rounds},
        {"SLOTS", qb_max(1, seats->slots)},
        {"HELD", seats->held_rounds},
        {"MIN_DEGREE", seats->min_degree},
        {"MAX_DEGREE", seats->max_degree},
    };
    QB_TRY(qb_plan_define(plan, defines, QB_COUNT_OF(defines)));
    QB_TRY(qb_plan_define_list(plan, "ROUND_STARTS", seats->round_starts, seats->rounds + 1));
    QB_TRY(qb_plan_define_loop(plan, "FOR_EACH_STEP", seats->rounds + layout->shape.lookahead));
    return qb_plan_define_list(plan, "SLOT_EDGES", seats->slot_edges, seats->slots + 1);
}

/* Returns a check's hash for the convergence test. It is never 0, so that a single unexplained
 * check always shows. */
static uint32_t hash_of(const qb_resident_layout *layout, uint32_t check) {
    return 1 + (uint32_t)(qb_random_at(0, check) % ((1U << layout->shape.hash_bits) - 1));
}

static uint32_t check_at(const qb_seats *seats, const qb_model *model, size_t position, size_t k) {
    return model->checks.items[model->checks.starts[seats->variables[position]] + k];
}

/* Adds the table HASHES. A position's hash is the xor of its checks' hashes. Each 16-bit half of an
 * entry holds a thread's hashes for as many rounds as fit, and the two halves are equal so that
 * each lane has a copy. */
static qb_status add_hashes(qb_plan *plan, const qb_resident_layout *layout,
                            const qb_model *model) {
    const qb_seats *seats = &layout->seats;
    const size_t bits = layout->shape.hash_bits, per_word = 16 / bits;
    uint32_t *hashes;
    QB_NEW_TABLE(plan, "HASHES", hashes, qb_divide_up(seats->rounds, per_word) * seats->threads);
    for (size_t position = 0; position < plan->positions.count; position++) {
        const size_t place = qb_packed_place(position, seats->threads, per_word);
        for (size_t k = 0; k < qb_degree_at(seats, model, position); k++)
            hashes[place / per_word] ^=
                0x10001 * hash_of(layout, check_at(seats, model, position, k))
                << bits * (place % per_word);
    }
    return QB_OK;
}

/* Adds these tables, whose missing entries have all their bits set:
 *   ADDRESSES        the word of each thread's message in each slot, two slots to a 32-bit entry
 *   ROWS             each row's detector and hash, as kernels/interface.h describes
 *   VARIABLE_CHECKS  each position's checks */
static qb_status add_tables(qb_plan *plan, const qb_resident_layout *layout,
                            const qb_model *model) {
    const qb_seats *seats = &layout->seats;
    const size_t threads = seats->threads, num_rows = layout->rows.rounds * threads;
    const size_t num_addresses = qb_round_up(qb_max(1, seats->slots), 2) * threads;
    const size_t width = qb_round_up(seats->max_degree, 2);
    uint16_t *addresses, *checks;
    uint32_t *rows;
    QB_NEW_TABLE(plan, "ADDRESSES", addresses, num_addresses);
    QB_NEW_TABLE(plan, "ROWS", rows, num_rows);
    QB_NEW_TABLE(plan, "VARIABLE_CHECKS", checks, plan->positions.count * width);
    memset(addresses, 0xff, num_addresses * sizeof *addresses);
    memset(rows, 0xff, num_rows * sizeof *rows);
    memset(checks, 0xff, plan->positions.count * width * sizeof *checks);
    for (size_t edge = 0; edge < model->num_edges; edge++)
        if (seats->edge_seats[edge] != QB_NONE)
            addresses[qb_packed_place(seats->edge_seats[edge], threads, 2)] =
                (uint16_t)layout->rows.edge_words[edge];
    for (uint32_t check = 0; check < model->num_detectors; check++)
        rows[layout->rows.check_rows[check]] =
            check | hash_of(layout, check) << 16 |
            (qb_bit(model->detector_offset, check) ? QB_ROW_INVERTED : 0);
    for (size_t position = 0; position < plan->positions.count; position++)
        for (size_t k = 0; k < qb_degree_at(seats, model, position); k++)
            checks[position * width + k] = (uint16_t)check_at(seats, model, position, k);
    return QB_OK;
}

qb_status qb_plan_resident(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                           const qb_shape *wish) {
    qb_resident_layout layout;
    QB_TRY(qb_resident_layout_init(&layout, problem, limits, wish, &plan->arena));
    const qb_seats *seats = &layout.seats;
    plan->shape = layout.shape;
    plan->source = layout.shape.slices ? qb_sliced_source : qb_resident_source;
    plan->local_bytes = layout.workload.local_bytes;
    plan->positions = (qb_positions){seats->variables, seats->rounds * seats->threads,
                                     seats->threads, qb_word_lanes(problem->settings.precision)};
    QB_TRY(define_layout(plan, &layout, problem->model));
    QB_TRY(layout.shape.slices ? qb_plan_sliced_rows(plan, &layout.sliced, &layout.rows, problem)
                               : qb_plan_whole_rows(plan, &layout.whole, &layout.rows, seats));
    QB_TRY(add_hashes(plan, &layout, problem->model));
    return add_tables(plan, &layout, problem->model);
}
