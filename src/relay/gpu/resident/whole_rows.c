#include "relay/gpu/resident/whole_rows.h"

#include "base/progress.h"
#include "relay/gpu/banks.h"
#include "relay/gpu/resident/held_edges.h"
#include "relay/gpu/tables.h"

#include <string.h>

/* The kernel is unrolled over a row's siblings. */
enum { MOST_SIBLINGS = 32 };

/* A block's edges of a check fill one piece after another, so that only the last has padding. A
 * check with no edges has one piece, to hold its detection event. */
static qb_status cut_checks(qb_whole_rows *whole, qb_rows *rows, const qb_model *model,
                            const qb_seats *seats, const qb_shape *wish, qb_arena *arena) {
    const size_t longest = wish->piece_quads == QB_OPEN ? SIZE_MAX : 4 * wish->piece_quads;
    const qb_lists edges = model->check_edges;
    uint32_t *edge_variables;
    QB_TRY(qb_list_owners(model->checks, model->num_variables, arena, &edge_variables));
    QB_TAKE(arena, whole->check_starts, model->num_detectors + 1);
    QB_TAKE(arena, whole->piece_checks, model->num_detectors + model->num_edges);
    QB_TAKE(arena, whole->piece_blocks, model->num_detectors + model->num_edges);
    QB_TAKE(arena, rows->edge_pieces, model->num_edges);
    uint32_t count = 0;
    for (uint32_t check = 0; check < model->num_detectors; check++) {
        QB_TRY(qb_poll_at(check));
        for (uint32_t block = 0; block < wish->blocks; block++)
            for (size_t k = edges.starts[check], taken = 0; k < edges.starts[check + 1]; k++) {
                if (seats->variable_blocks[edge_variables[edges.items[k]]] != block)
                    continue;
                if (taken++ % longest == 0)
                    whole->piece_blocks[count++] = block;
                rows->edge_pieces[edges.items[k]] = count - 1;
            }
        if (!qb_list_length(edges, check))
            whole->piece_blocks[count++] = (uint32_t)(check * wish->blocks / model->num_detectors);
        for (size_t piece = whole->check_starts[check]; piece < count; piece++)
            whole->piece_checks[piece] = check;
        whole->check_starts[check + 1] = count;
    }
    whole->num_pieces = count;
    return qb_list_by_key(rows->edge_pieces, model->num_edges, count, arena, &rows->piece_edges);
}

static size_t siblings_of(const qb_whole_rows *whole, size_t piece) {
    const uint32_t *starts = whole->check_starts + whole->piece_checks[piece];
    return starts[1] - starts[0] - 1;
}

/* Each block's pieces take its rows in the order of falling length. */
static qb_status sort_pieces(qb_whole_rows *whole, const qb_rows *rows, size_t blocks,
                             qb_arena *arena) {
    uint32_t *order, *filled;
    QB_TAKE(arena, order, whole->num_pieces);
    QB_TAKE(arena, filled, blocks);
    QB_TAKE(arena, whole->piece_rows, whole->num_pieces);
    QB_TRY(qb_sort_by_length(rows->piece_edges, 0, whole->num_pieces, order));
    for (size_t k = 0; k < whole->num_pieces; k++) {
        uint32_t *count = &filled[whole->piece_blocks[order[k]]];
        whole->piece_rows[order[k]] = (*count)++;
        whole->block_rows = qb_max(whole->block_rows, *count);
    }
    return QB_OK;
}

/* Describes each warp's rows, in all blocks together, as a band. */
static qb_status measure_warps(qb_whole_rows *whole, const qb_rows *rows, size_t blocks,
                               size_t warp_threads, qb_band **bands, qb_arena *arena) {
    const size_t warps = qb_divide_up(whole->block_rows, warp_threads);
    size_t *pieces;
    QB_TAKE(arena, *bands, warps);
    QB_TAKE(arena, pieces, warps);
    for (size_t piece = 0; piece < whole->num_pieces; piece++) {
        const size_t warp = whole->piece_rows[piece] / warp_threads;
        const size_t length = qb_list_length(rows->piece_edges, piece);
        qb_band *band = *bands + warp;
        band->shortest = pieces[warp]++ ? qb_min(band->shortest, length) : length;
        band->longest = qb_max(band->longest, length);
        band->has_siblings |= siblings_of(whole, piece) > 0;
        whole->most_siblings = qb_max(whole->most_siblings, siblings_of(whole, piece));
        whole->longest_row = qb_max(whole->longest_row, length);
    }
    for (size_t warp = 0; warp < warps; warp++) {
        qb_band *band = *bands + warp;
        band->first_row = warp * warp_threads;
        band->rows = qb_min(warp_threads, whole->block_rows - band->first_row);
        if (pieces[warp] < blocks * band->rows)
            band->shortest = 0; /* Some block has run out of pieces. */
    }
    return QB_OK;
}

/* Each band has its own code, which must all stay in the instruction cache. So a band that already
 * looks for padding also takes rows that are up to a quarter shorter. On an H100 that measured 16%
 * faster on [[288,12,18]], and 43% on the surface code of distance 7. */
static bool can_join(const qb_band *band, const qb_band *warp) {
    if (band->has_siblings != warp->has_siblings || warp->longest > band->longest)
        return false;
    return band->shortest < band->longest ? 4 * warp->longest >= 3 * band->longest
                                          : warp->shortest == band->shortest;
}

/* Gives each warp's rows their words, and joins neighbouring warps that are alike. */
static qb_status join_bands(qb_whole_rows *whole, qb_rows *rows, qb_band *warps, size_t count,
                            size_t word_bytes, qb_arena *arena) {
    qb_band *last = NULL;
    QB_TAKE(arena, whole->bands, count);
    for (qb_band *warp = warps; warp < warps + count; warp++) {
        const bool joins = last && can_join(last, warp);
        warp->first_word = rows->message_words;
        warp->stride = joins ? last->stride : qb_row_stride(warp->longest, word_bytes);
        rows->message_words += warp->rows * warp->stride;
        if (joins) {
            last->rows += warp->rows;
            last->shortest = qb_min(last->shortest, warp->shortest);
        } else {
            last = &whole->bands[whole->num_bands++];
            *last = *warp;
        }
    }
    rows->message_words = qb_max(rows->message_words, 4);
    return QB_OK;
}

qb_status qb_cut_into_rows(qb_whole_rows *whole, qb_rows *rows, const qb_model *model,
                           const qb_seats *seats, const qb_shape *wish, qb_arena *arena) {
    QB_TAKE(arena, rows->edge_words, model->num_edges);
    QB_TRY(cut_checks(whole, rows, model, seats, wish, arena));
    return sort_pieces(whole, rows, wish->blocks, arena);
}

qb_status qb_lay_out_bands(qb_whole_rows *whole, qb_rows *rows, size_t blocks, size_t word_bytes,
                           size_t warp_threads, qb_arena *arena) {
    qb_band *warps;
    whole->longest_row = whole->num_bands = rows->message_words = 0;
    QB_TRY(measure_warps(whole, rows, blocks, warp_threads, &warps, arena));
    QB_REQUIRE_FIT(whole->most_siblings, MOST_SIBLINGS, "further rows for one detector");
    if (whole->most_siblings)
        QB_REQUIRE_FIT(whole->block_rows, (1 << QB_SIBLING_ROW_BITS) - 1, "rows in a block");
    QB_TRY(join_bands(whole, rows, warps, qb_divide_up(whole->block_rows, warp_threads), word_bytes,
                      arena));
    const qb_lists edges = rows->piece_edges;
    for (size_t piece = 0; piece < whole->num_pieces; piece++) {
        const qb_band *band = warps + whole->piece_rows[piece] / warp_threads;
        const size_t first =
            band->first_word + (whole->piece_rows[piece] - band->first_row) * band->stride;
        for (size_t k = 0; k < qb_list_length(edges, piece); k++)
            rows->edge_words[edges.items[edges.starts[piece] + k]] = (uint32_t)(first + k);
    }
    return QB_OK;
}

static size_t row_in_group(const qb_whole_rows *whole, const qb_shape *shape, size_t piece) {
    return qb_place_in_group(shape, whole->piece_blocks[piece], whole->piece_rows[piece]);
}

qb_status qb_give_rows_to_threads(const qb_whole_rows *whole, qb_rows *rows, qb_seats *seats,
                                  const qb_model *model, const qb_shape *shape, qb_arena *arena) {
    uint32_t *row_pieces;
    rows->rounds = qb_max(1, qb_divide_up(whole->block_rows, shape->threads));
    QB_TAKE(arena, rows->check_rows, model->num_detectors);
    for (size_t check = 0; check < model->num_detectors; check++)
        rows->check_rows[check] = (uint32_t)row_in_group(whole, shape, whole->check_starts[check]);
    QB_TAKE(arena, row_pieces, rows->rounds * seats->threads);
    memset(row_pieces, 0xff, rows->rounds * seats->threads * sizeof *row_pieces);
    for (uint32_t piece = 0; piece < whole->num_pieces; piece++)
        row_pieces[row_in_group(whole, shape, piece)] = piece;
    QB_TRY(qb_hold_edges(seats, rows, row_pieces, model, shape, arena));
    /* The held edges leave their pieces for one past the last, which has no row. */
    for (size_t v = 0; v < model->num_variables; v++)
        if (seats->held_edge_of[v] != QB_NONE)
            rows->edge_pieces[seats->held_edge_of[v]] = (uint32_t)whole->num_pieces;
    return qb_list_by_key(rows->edge_pieces, model->num_edges, whole->num_pieces + 1, arena,
                          &rows->piece_edges);
}

/* Defines FOR_EACH_BAND, which gives the kernel each band's round, first thread, number of threads,
 * first word, stride, shortest and longest row, and whether any row has siblings. A band that
 * passes from one round into the next is listed as two. */
static qb_status define_bands(qb_plan *plan, const qb_whole_rows *whole) {
    const size_t threads = plan->shape.threads;
    QB_TRY(qb_text_append(&plan->defines, "#define FOR_EACH_BAND(X)"));
    for (const qb_band *band = whole->bands; band < whole->bands + whole->num_bands; band++)
        for (size_t done = 0, rows; done < band->rows; done += rows) {
            const size_t row = band->first_row + done;
            rows = qb_min(band->rows - done, threads - row % threads);
            QB_TRY(qb_text_append(&plan->defines, " X(%zu, %zuU, %zuU, %zu, %zu, %zu, %zu, %d)",
                                  row / threads, row % threads, rows,
                                  band->first_word + done * band->stride, band->stride,
                                  band->shortest, band->longest, band->has_siblings));
        }
    return qb_text_append(&plan->defines, "\n");
}

/* Adds the table SIBLINGS, whose 16-bit entries interface.h describes. A thread has as many entries
 * for a round as any row of that round needs, from where SIBLING_STARTS says, two to a word. */
static qb_status add_siblings(qb_plan *plan, const qb_whole_rows *whole, const qb_rows *rows) {
    const size_t threads = qb_group_threads(&plan->shape);
    uint32_t *starts;
    uint16_t *entries;
    QB_TAKE(&plan->arena, starts, rows->rounds + 1);
    for (size_t piece = 0; piece < whole->num_pieces; piece++) {
        uint32_t *most = &starts[whole->piece_rows[piece] / plan->shape.threads + 1];
        *most = (uint32_t)qb_max(*most, siblings_of(whole, piece));
    }
    for (size_t round = 0; round < rows->rounds; round++)
        starts[round + 1] += starts[round];
    const size_t count = qb_round_up(starts[rows->rounds], 2) * threads;
    QB_NEW_TABLE(plan, "SIBLINGS", entries, count);
    memset(entries, 0xff, count * sizeof *entries);
    for (size_t piece = 0; piece < whole->num_pieces; piece++) {
        const uint32_t *family = whole->check_starts + whole->piece_checks[piece];
        const size_t row = row_in_group(whole, &plan->shape, piece);
        for (size_t other = family[0], step = starts[row / threads]; other < family[1]; other++)
            if (other != piece)
                entries[qb_packed_place(step++ * threads + row % threads, threads, 2)] =
                    (uint16_t)(whole->piece_blocks[other] << QB_SIBLING_ROW_BITS |
                               whole->piece_rows[other]);
    }
    const qb_define defines[] = {{"SIBLINGS", starts[rows->rounds]},
                                 {"MOST_SIBLINGS", whole->most_siblings},
                                 {"BLOCK_ROWS", whole->block_rows}};
    QB_TRY(qb_plan_define(plan, defines, QB_COUNT_OF(defines)));
    return qb_plan_define_list(plan, "SIBLING_STARTS", starts, rows->rounds + 1);
}

/* Adds the table HOLES, in which a thread has a bit for each held round, 32 to an entry. The list
 * ROUND_HOLES has the number of holes in each held round. */
static qb_status add_holes(qb_plan *plan, const qb_rows *rows, const qb_seats *seats) {
    const size_t threads = seats->threads;
    uint32_t *holes, *counts;
    size_t most = 0;
    QB_NEW_TABLE(plan, "HOLES", holes, qb_divide_up(seats->held_rounds, 32) * threads);
    QB_TAKE(&plan->arena, counts, seats->held_rounds + 1);
    for (size_t position = 0; position < seats->held_rounds * threads; position++) {
        const size_t round = position / threads;
        const uint32_t is_hole = seats->variables[position] == QB_NONE;
        holes[round / 32 * threads + position % threads] |= is_hole << round % 32;
        counts[round] += is_hole;
    }
    for (size_t round = 0; round < rows->rounds; round++)
        most = qb_max(most, seats->held_starts[round + 1] - seats->held_starts[round]);
    QB_TRY(qb_plan_define(plan, &(qb_define){"HELD_QUADS", qb_divide_up(most, 4)}, 1));
    QB_TRY(qb_plan_define_list(plan, "HELD_STARTS", seats->held_starts, rows->rounds + 1));
    return qb_plan_define_list(plan, "ROUND_HOLES", counts, seats->held_rounds + 1);
}

qb_status qb_plan_whole_rows(qb_plan *plan, const qb_whole_rows *whole, const qb_rows *rows,
                             const qb_seats *seats) {
    QB_TRY(qb_plan_define(plan, &(qb_define){"KEPT_QUADS", plan->shape.kept_quads}, 1));
    QB_TRY(define_bands(plan, whole));
    QB_TRY(add_holes(plan, rows, seats));
    return add_siblings(plan, whole, rows);
}
