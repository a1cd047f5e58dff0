#include "relay/gpu/resident/plan.h"

#include "base/bits.h"
#include "relay/gpu/resident/layout.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/sources.h"
#include "relay/gpu/tables.h"

#include <string.h>

static qb_status write_list(qb_text *text, const char *name, const uint32_t *items, size_t count) {
    QB_TRY(qb_text_append(text, "#define %s", name));
    for (size_t k = 0; k < count; k++)
        QB_TRY(qb_text_append(text, " %u,", items[k]));
    return qb_text_append(text, "\n");
}

/* Defines FOR_EACH_BAND, which gives the kernel each band's round, first thread, number of threads,
 * first word, stride, and shortest and longest row. A band that passes from one round into the next
 * is listed as two. */
static qb_status write_bands(const qb_resident_layout *layout, qb_text *text) {
    const size_t threads = layout->shape.threads;
    QB_TRY(qb_text_append(text, "#define FOR_EACH_BAND(X)"));
    for (const qb_band *band = layout->bands; band < layout->bands + layout->num_bands; band++)
        for (size_t done = 0, rows; band->longest && done < band->rows; done += rows) {
            const size_t row = band->first_row + done;
            rows = qb_min(band->rows - done, threads - row % threads);
            QB_TRY(qb_text_append(text, " X(%zu, %zuU, %zuU, %zu, %zu, %zu, %zu)", row / threads,
                                  row % threads, rows, band->first_word + done * band->stride,
                                  band->stride, band->shortest, band->longest));
        }
    return qb_text_append(text, "\n");
}

static qb_status define_layout(qb_plan *plan, const qb_resident_layout *layout,
                               const qb_model *model) {
    const qb_define defines[] = {
        {"NUM_VARIABLES", model->num_variables},
        {"KEPT_QUADS", layout->shape.kept_quads},
        {"LOOKAHEAD", layout->shape.lookahead},
        {"UNPACK_ONCE", layout->shape.unpack_once},
        {"HASH_BITS", layout->shape.hash_bits},
        {"MESSAGE_WORDS", layout->message_words},
        {"ROW_ROUNDS", layout->row_rounds},
        {"ROUNDS", layout->rounds},
        {"SLOTS", layout->slots},
        {"MIN_DEGREE", layout->min_degree},
        {"MAX_DEGREE", layout->max_degree},
    };
    QB_TRY(qb_plan_define(plan, defines, QB_COUNT_OF(defines)));
    QB_TRY(write_list(&plan->defines, "ROUND_STARTS", layout->round_starts, layout->rounds + 1));
    QB_TRY(write_list(&plan->defines, "SLOT_THREADS", layout->slot_threads, layout->slots));
    return write_bands(layout, &plan->defines);
}

/* Returns a check's hash for the convergence test. It is never 0, so that a single unexplained
 * check always shows. */
static uint32_t hash_of(const qb_resident_layout *layout, uint32_t check) {
    return 1 + (uint32_t)(qb_random_at(0, check) % ((1U << layout->shape.hash_bits) - 1));
}

/* Adds the table HASHES. A position's hash is the xor of its checks' hashes. Each 16-bit half of an
 * entry holds a thread's hashes for as many rounds as fit, and the two halves are equal so that
 * each lane has a copy. */
static qb_status add_hashes(qb_plan *plan, const qb_resident_layout *layout,
                            const qb_model *model) {
    const size_t threads = layout->shape.threads, bits = layout->shape.hash_bits;
    const size_t per_word = 16 / bits;
    uint32_t *hashes;
    QB_NEW_TABLE(plan, "HASHES", hashes, qb_divide_up(layout->rounds, per_word) * threads);
    for (size_t position = 0; position < model->num_variables; position++) {
        const uint32_t *starts = model->checks.starts + layout->variables_by_position[position];
        const size_t place = qb_packed_place(position, threads, per_word);
        for (size_t edge = starts[0]; edge < starts[1]; edge++)
            hashes[place / per_word] ^= 0x10001 * hash_of(layout, model->checks.items[edge])
                                        << bits * (place % per_word);
    }
    return QB_OK;
}

/* Adds these tables:
 *   ADDRESSES      the word of each thread's message in each slot, two slots to a 32-bit entry
 *   ROWS           each row's detector and hash, as kernels/interface.h describes
 *   VARIABLE_ROWS  the rows of each position's checks, padded with QB_NO_ROW */
static qb_status add_tables(qb_plan *plan, const qb_resident_layout *layout,
                            const qb_model *model) {
    const size_t threads = layout->shape.threads, num_rows = layout->row_rounds * threads;
    const size_t width = qb_round_up(layout->max_degree, 2);
    uint16_t *addresses, *variable_rows;
    uint32_t *rows;
    QB_NEW_TABLE(plan, "ADDRESSES", addresses, qb_round_up(layout->slots, 2) * threads);
    QB_NEW_TABLE(plan, "ROWS", rows, num_rows);
    QB_NEW_TABLE(plan, "VARIABLE_ROWS", variable_rows, plan->positions.count * width);
    memset(rows, 0xff, num_rows * sizeof *rows);
    memset(variable_rows, 0xff, plan->positions.count * width * sizeof *variable_rows);
    for (size_t edge = 0; edge < model->num_edges; edge++)
        addresses[qb_packed_place(layout->edge_seats[edge], threads, 2)] =
            (uint16_t)layout->edge_words[edge];
    for (uint32_t check = 0; check < model->num_detectors; check++)
        rows[layout->rows_by_check[check]] =
            check | hash_of(layout, check) << 16 |
            (qb_bit(model->detector_offset, check) ? QB_ROW_INVERTED : 0);
    for (size_t position = 0; position < model->num_variables; position++) {
        const uint32_t variable = layout->variables_by_position[position];
        const uint32_t *checks = model->checks.items + model->checks.starts[variable];
        for (size_t k = 0; k < qb_list_length(model->checks, variable); k++)
            variable_rows[position * width + k] = (uint16_t)layout->rows_by_check[checks[k]];
    }
    return QB_OK;
}

qb_status qb_plan_resident(qb_plan *plan, const qb_problem *problem, const qb_gpu_limits *limits,
                           const qb_shape *wish) {
    qb_resident_layout layout;
    QB_TRY(qb_resident_layout_init(&layout, problem, limits, wish, &plan->arena));
    plan->shape = layout.shape;
    plan->source = qb_resident_source;
    plan->local_bytes = layout.local_bytes;
    plan->positions =
        (qb_positions){layout.variables_by_position, layout.rounds * layout.shape.threads,
                       layout.shape.threads, qb_word_lanes(problem->settings.precision)};
    QB_TRY(define_layout(plan, &layout, problem->model));
    QB_TRY(add_hashes(plan, &layout, problem->model));
    return add_tables(plan, &layout, problem->model);
}
