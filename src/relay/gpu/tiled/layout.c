#include "relay/gpu/tiled/layout.h"

#include "base/bits.h"
#include "base/progress.h"
#include "relay/gpu/banks.h"

#include <string.h>

enum { SEATS_TOGETHER = 32, DEGREE_RANKS = QB_WIDE + 1 };

typedef struct planner {
    qb_tiled_layout *layout;
    const qb_model *model;
    qb_arena *arena;
    uint32_t *variable_tiles, *edge_seats, *edge_pieces;
    size_t seats;
} planner;

static size_t spare_words_for(size_t degree) {
    return degree >= QB_WIDE ? degree : 0;
}

size_t qb_words_for_variable(size_t degree, size_t word_bytes) {
    return degree * qb_row_stride(1, word_bytes) + spare_words_for(degree);
}

/* Counts a check's edges in `tile`, which is the latest tile that has any of them. */
typedef struct tally {
    uint32_t tile, edges;
} tally;

static size_t words_added(const planner *self, const tally *tallies, uint32_t variable,
                          uint32_t tile) {
    const qb_lists checks = self->model->checks;
    const size_t word_bytes = self->layout->word_bytes;
    size_t words = spare_words_for(qb_list_length(checks, variable));
    for (uint32_t edge = checks.starts[variable]; edge < checks.starts[variable + 1]; edge++) {
        const tally so_far = tallies[checks.items[edge]];
        const size_t length = so_far.tile == tile ? so_far.edges % self->layout->longest_piece : 0;
        words += qb_row_stride(length + 1, word_bytes) - qb_row_stride(length, word_bytes);
    }
    return words;
}

/* Taking the variables in the order of their first check gives a tile few checks, and so long
 * pieces, in any model whose detectors are numbered in time or space. */
static qb_status cut_tiles(planner *self) {
    const qb_model *model = self->model;
    const qb_lists checks = model->checks;
    tally *tallies;
    uint32_t *order, tile = 0;
    QB_TAKE(self->arena, tallies, model->num_detectors);
    QB_TAKE(self->arena, self->variable_tiles, model->num_variables);
    QB_TRY(qb_sort_by_first_item(checks, model->num_variables, model->num_detectors, self->arena,
                                 &order));
    for (size_t k = 0, words = 0; k < model->num_variables; k++) {
        QB_TRY(qb_poll_at(k));
        const uint32_t variable = order[k];
        words += words_added(self, tallies, variable, tile);
        if (words > self->layout->word_limit)
            words = words_added(self, tallies, variable, ++tile);
        self->layout->tile_words = qb_max(self->layout->tile_words, words);
        self->variable_tiles[variable] = tile;
        for (uint32_t edge = checks.starts[variable]; edge < checks.starts[variable + 1]; edge++) {
            tally *so_far = &tallies[checks.items[edge]];
            *so_far = (tally){tile, so_far->tile == tile ? so_far->edges + 1 : 1};
        }
    }
    self->layout->num_tiles = tile + 1;
    self->layout->tile_words = qb_round_up(qb_max(self->layout->tile_words, 1), 4);
    return QB_OK;
}

static qb_status place_variables(const planner *self) {
    qb_tiled_layout *layout = self->layout;
    const size_t count = self->model->num_variables;
    const size_t room = count + layout->num_tiles * SEATS_TOGETHER;
    uint32_t *keys;
    qb_lists order;
    QB_TAKE(self->arena, keys, count);
    QB_TAKE(self->arena, layout->tiles, layout->num_tiles);
    QB_TAKE(self->arena, layout->variables, room);
    memset(layout->variables, 0xff, room * sizeof *layout->variables);
    for (size_t v = 0; v < count; v++) {
        QB_TRY(qb_poll_at(v));
        keys[v] = (uint32_t)(self->variable_tiles[v] * DEGREE_RANKS + QB_WIDE -
                             qb_listed_degree(self->model, v));
    }
    QB_TRY(qb_list_by_key(keys, count, layout->num_tiles * DEGREE_RANKS, self->arena, &order));
    for (size_t tile = 0; tile < layout->num_tiles; tile++) {
        const uint32_t first = order.starts[tile * DEGREE_RANKS];
        const uint32_t size = order.starts[(tile + 1) * DEGREE_RANKS] - first;
        memcpy(layout->variables + layout->positions, order.items + first, size * sizeof(uint32_t));
        layout->tiles[tile].first_position = (unsigned)layout->positions;
        layout->tiles[tile].end_position = (unsigned)layout->positions + size;
        layout->positions += qb_round_up(qb_max(size, 1), SEATS_TOGETHER);
    }
    return QB_OK;
}

/* Lists each check's edges in the order of their variables' positions, and gives every edge a seat,
 * as banks.h defines it. */
static qb_status sort_edges(planner *self) {
    qb_tiled_layout *layout = self->layout;
    const qb_model *model = self->model;
    uint32_t *filled;
    QB_TAKE(self->arena, filled, model->num_detectors);
    QB_TAKE(self->arena, layout->piece_edges.items, model->num_edges);
    QB_TAKE(self->arena, layout->edge_variables, model->num_edges);
    QB_TAKE(self->arena, self->edge_seats, model->num_edges);
    for (size_t first = 0; first < layout->positions; first += SEATS_TOGETHER) {
        QB_TRY(qb_poll_at(first / SEATS_TOGETHER));
        size_t highest_degree = 0;
        for (size_t k = 0; k < SEATS_TOGETHER && layout->variables[first + k] != QB_NONE; k++) {
            const uint32_t variable = layout->variables[first + k];
            const uint32_t degree = qb_list_length(model->checks, variable);
            highest_degree = qb_max(highest_degree, degree);
            for (uint32_t slot = 0; slot < degree; slot++) {
                const uint32_t edge = model->checks.starts[variable] + slot;
                const uint32_t check = model->checks.items[edge];
                layout->piece_edges.items[model->check_edges.starts[check] + filled[check]++] =
                    edge;
                layout->edge_variables[edge] = variable;
                self->edge_seats[edge] = (uint32_t)(self->seats + slot * SEATS_TOGETHER + k);
            }
        }
        self->seats += highest_degree * SEATS_TOGETHER;
    }
    return QB_OK;
}

static uint32_t tile_of(const planner *self, size_t sorted_edge) {
    const qb_tiled_layout *layout = self->layout;
    return self->variable_tiles[layout->edge_variables[layout->piece_edges.items[sorted_edge]]];
}

static qb_status cut_pieces(planner *self) {
    qb_tiled_layout *layout = self->layout;
    const qb_model *model = self->model;
    QB_TAKE(self->arena, layout->check_starts, model->num_detectors + 1);
    QB_TAKE(self->arena, layout->piece_edges.starts, model->num_edges + 1);
    QB_TAKE(self->arena, self->edge_pieces, model->num_edges);
    uint32_t *starts = layout->piece_edges.starts, pieces = 0;
    for (size_t check = 0; check < model->num_detectors; check++) {
        QB_TRY(qb_poll_at(check));
        const uint32_t first = model->check_edges.starts[check];
        for (uint32_t k = first; k < model->check_edges.starts[check + 1]; k++) {
            if (k == first || tile_of(self, k) != tile_of(self, k - 1) ||
                k - starts[pieces - 1] == layout->longest_piece)
                starts[pieces++] = k;
            self->edge_pieces[layout->piece_edges.items[k]] = pieces - 1;
        }
        layout->check_starts[check + 1] = pieces;
    }
    starts[pieces] = (uint32_t)model->num_edges;
    layout->num_pieces = pieces;
    return QB_OK;
}

/* Gives a piece's edges their words, and returns the words that its row takes. The padding that
 * fills the row up to whole quads comes before the messages. */
static size_t place_piece(const qb_tiled_layout *layout, uint32_t piece, size_t first_word) {
    const size_t length = qb_list_length(layout->piece_edges, piece);
    const uint32_t *edges = layout->piece_edges.items + layout->piece_edges.starts[piece];
    layout->piece_words[piece] = (uint32_t)first_word;
    for (size_t k = 0; k < length; k++)
        layout->edge_words[edges[k]] = (uint32_t)(first_word + -length % 4 + k);
    return qb_row_stride(length, layout->word_bytes);
}

static qb_status place_pieces(const planner *self) {
    qb_tiled_layout *layout = self->layout;
    const size_t ranks = qb_divide_up(layout->longest_piece, 4);
    uint32_t *keys;
    qb_lists order;
    QB_TAKE(self->arena, keys, layout->num_pieces);
    QB_TAKE(self->arena, layout->piece_indices, layout->num_pieces);
    QB_TAKE(self->arena, layout->piece_words, layout->num_pieces);
    QB_TAKE(self->arena, layout->edge_words, self->model->num_edges);
    QB_TAKE(self->arena, layout->spare_words, layout->num_tiles);
    for (size_t piece = 0; piece < layout->num_pieces; piece++) {
        QB_TRY(qb_poll_at(piece));
        keys[piece] = (uint32_t)((tile_of(self, layout->piece_edges.starts[piece]) + 1) * ranks -
                                 qb_divide_up(qb_list_length(layout->piece_edges, piece), 4));
    }
    QB_TRY(
        qb_list_by_key(keys, layout->num_pieces, layout->num_tiles * ranks, self->arena, &order));
    for (size_t k = 0; k < layout->num_tiles; k++) {
        QB_TRY(qb_poll());
        qb_tile *tile = &layout->tiles[k];
        tile->first_piece = order.starts[k * ranks];
        tile->end_piece = order.starts[(k + 1) * ranks];
        size_t words = 0;
        for (uint32_t index = tile->first_piece; index < tile->end_piece; index++) {
            layout->piece_indices[order.items[index]] = index;
            words += place_piece(layout, order.items[index], words);
        }
        layout->spare_words[k] = (uint32_t)words;
    }
    return QB_OK;
}

qb_status qb_tiled_layout_init(qb_tiled_layout *layout, const qb_model *model, qb_arena *arena) {
    planner self = {layout, model, arena};
    QB_TRY(cut_tiles(&self));
    QB_TRY(place_variables(&self));
    QB_TRY(sort_edges(&self));
    QB_TRY(cut_pieces(&self));
    QB_TRY(place_pieces(&self));
    const qb_seating seating = {model->num_edges,    self.seats,       layout->word_bytes,
                                layout->piece_edges, self.edge_pieces, self.edge_seats,
                                layout->edge_words};
    return self.seats > UINT32_MAX ? QB_OK : qb_spread_over_banks(&seating, arena);
}
