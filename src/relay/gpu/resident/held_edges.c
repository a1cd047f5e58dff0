/* Each new round is a step of a bipartite matching between rows and the variables of one degree. A
 * row that finds no free variable takes one from a row that can find another. */
#include "relay/gpu/resident/held_edges.h"

#include "base/progress.h"
#include "relay/gpu/kernels/interface.h"

#include <string.h>

/* A round may have a hole for one thread in this many. More would use up the spare positions that
 * several better rounds could share. */
enum { THREADS_PER_HOLE = 8 };

typedef struct held_round {
    size_t row_round, degree;
} held_round;

typedef struct matching {
    qb_seats *seats;
    const qb_rows *rows;
    const uint32_t *row_pieces;
    const qb_model *model;
    const qb_shape *shape;
    uint32_t *edge_variables, *saved_edges;
    held_round *rounds;

    /* For the search. A piece is reached by an edge of another piece, to a variable that it holds.
     */
    uint32_t *queue, *reached_by, *visits, visit;
} matching;

static size_t degree_of(const matching *self, uint32_t variable) {
    return qb_list_length(self->model->checks, variable);
}

/* Holds an edge to a free variable, and passes a variable back along the way that led to it. */
static void hold_along_path(const matching *self, uint32_t edge) {
    for (; edge != QB_NONE; edge = self->reached_by[self->rows->edge_pieces[edge]])
        self->seats->held_edge_of[self->edge_variables[edge]] = edge;
}

/* Gets a piece one more variable of a degree, by a breadth-first search. */
static bool gain_variable(matching *self, uint32_t first_piece, size_t degree) {
    const qb_lists edges = self->rows->piece_edges;
    self->visits[first_piece] = ++self->visit;
    self->reached_by[first_piece] = QB_NONE;
    self->queue[0] = first_piece;
    for (size_t next = 0, end = 1; next < end; next++)
        for (size_t k = edges.starts[self->queue[next]]; k < edges.starts[self->queue[next] + 1];
             k++) {
            const uint32_t edge = edges.items[k], variable = self->edge_variables[edge];
            const uint32_t held = self->seats->held_edge_of[variable];
            if (degree_of(self, variable) != degree)
                continue;
            if (held == QB_NONE) {
                hold_along_path(self, edge);
                return true;
            }
            const uint32_t holder = self->rows->edge_pieces[held];
            if (self->visits[holder] != self->visit) {
                self->visits[holder] = self->visit;
                self->reached_by[holder] = edge;
                self->queue[end++] = holder;
            }
        }
    return false;
}

/* Whether each block's other variables fit in the rounds that one more held round would leave. */
static bool leaves_room(const matching *self) {
    const qb_seats *seats = self->seats;
    const size_t room = (seats->rounds - seats->held_rounds - 1) * self->shape->threads;
    size_t others[QB_MOST_BLOCKS] = {0};
    for (size_t v = 0; v < self->model->num_variables; v++)
        if (seats->held_edge_of[v] == QB_NONE && ++others[seats->variable_blocks[v]] > room)
            return false;
    return true;
}

static bool add_round(matching *self, held_round round) {
    qb_seats *seats = self->seats;
    const size_t bytes = self->model->num_variables * sizeof *seats->held_edge_of;
    const size_t most_holes = seats->threads / THREADS_PER_HOLE;
    size_t holes = 0;
    if (seats->held_rounds == qb_min(seats->rounds, self->shape->held_edges))
        return false;
    memcpy(self->saved_edges, seats->held_edge_of, bytes);
    for (size_t thread = 0; thread < seats->threads && holes <= most_holes; thread++) {
        const uint32_t piece = self->row_pieces[round.row_round * seats->threads + thread];
        holes += piece == QB_NONE || !gain_variable(self, piece, round.degree);
    }
    if (holes > most_holes || !leaves_room(self)) {
        memcpy(seats->held_edge_of, self->saved_edges, bytes);
        return false;
    }
    self->rounds[seats->held_rounds++] = round;
    return true;
}

/* The rounds of rows take turns, which spreads the held edges evenly over a thread's rows. */
static qb_status match(matching *self, qb_arena *arena) {
    const size_t highest = qb_longest_list(self->model->checks, self->model->num_variables);
    size_t *counts;
    QB_TAKE(arena, counts, highest + 1);
    for (uint32_t v = 0; v < self->model->num_variables; v++)
        counts[degree_of(self, v)]++;
    for (size_t degree = highest; degree; degree--)
        for (bool gains = counts[degree] > self->seats->threads / 2; gains;) {
            QB_TRY(qb_poll());
            gains = false;
            for (size_t row_round = 0; row_round < self->rows->rounds; row_round++)
                gains |= add_round(self, (held_round){row_round, degree});
        }
    return QB_OK;
}

/* Puts the variables that a row holds at its thread's positions in the rounds of their degree. */
static void place_row(const matching *self, size_t row, const held_round *rounds) {
    const qb_seats *seats = self->seats;
    const qb_lists edges = self->rows->piece_edges;
    const uint32_t piece = self->row_pieces[row];
    for (size_t k = edges.starts[piece]; k < edges.starts[piece + 1]; k++) {
        const uint32_t variable = self->edge_variables[edges.items[k]];
        if (seats->held_edge_of[variable] != edges.items[k])
            continue;
        uint32_t *own = seats->variables + row % seats->threads;
        size_t round = seats->held_starts[row / seats->threads];
        while (rounds[round].degree != degree_of(self, variable) ||
               own[round * seats->threads] != QB_NONE)
            round++;
        own[round * seats->threads] = variable;
    }
}

static qb_status place_held(const matching *self, qb_arena *arena) {
    qb_seats *seats = self->seats;
    held_round *sorted;
    QB_TAKE(arena, sorted, seats->held_rounds);
    for (size_t row_round = 0, count = 0; row_round < self->rows->rounds; row_round++) {
        for (size_t k = 0; k < seats->held_rounds; k++)
            if (self->rounds[k].row_round == row_round)
                sorted[count++] = self->rounds[k];
        seats->held_starts[row_round + 1] = (uint32_t)count;
    }
    for (size_t row = 0; row < self->rows->rounds * seats->threads; row++)
        if (self->row_pieces[row] != QB_NONE)
            place_row(self, row, sorted);
    return QB_OK;
}

qb_status qb_hold_edges(qb_seats *seats, const qb_rows *rows, const uint32_t *row_pieces,
                        const qb_model *model, const qb_shape *shape, qb_arena *arena) {
    const size_t most_pieces = rows->rounds * seats->threads;
    matching self = {seats, rows, row_pieces, model, shape};
    QB_TAKE(arena, seats->held_starts, rows->rounds + 1);
    QB_TAKE(arena, self.saved_edges, model->num_variables);
    QB_TAKE(arena, self.rounds, seats->rounds);
    QB_TAKE(arena, self.queue, most_pieces);
    QB_TAKE(arena, self.reached_by, most_pieces);
    QB_TAKE(arena, self.visits, most_pieces);
    QB_TRY(qb_list_owners(model->checks, model->num_variables, arena, &self.edge_variables));
    QB_TRY(match(&self, arena));
    return place_held(&self, arena);
}
