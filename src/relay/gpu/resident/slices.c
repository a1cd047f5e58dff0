#include "relay/gpu/resident/slices.h"

#include "base/progress.h"
#include "relay/gpu/kernels/interface.h"

#include <string.h>

enum {
    SHARE_UNITS =
        16, /* A check's fair share of a slice is counted in this many parts of an edge. */
    OVERFLOW_COST = 8 * SHARE_UNITS * SHARE_UNITS,
    PARTNERS = 48,
    TRADES_PER_VARIABLE = 14,
};

typedef struct search {
    qb_seats *seats;
    const qb_model *model;
    size_t slices, most_edges;
    size_t *slice_edges;
    /* For each check and slice, its edges there and its fair share. */
    int32_t *counts, *shares;
    uint32_t *variable_slices, *variable_positions, *edge_variables;
    qb_lists peers; /* The positions of each degree and slice. */
} search;

/* Each round joins the slice that has the fewest edges so far. The rounds come by falling degree,
 * so every slice gets some of each common degree, and the last ones even the slices out. */
static qb_status deal_rounds(const search *self, uint32_t *first_rounds, qb_arena *arena) {
    qb_seats *seats = self->seats;
    const size_t threads = seats->threads;
    uint32_t *round_slices, *variables;
    qb_lists slice_rounds;
    QB_TAKE(arena, round_slices, seats->rounds);
    for (size_t round = 0; round < seats->rounds; round++) {
        uint32_t lightest = 0;
        for (uint32_t slice = 0; slice < self->slices; slice++)
            lightest = self->slice_edges[slice] < self->slice_edges[lightest] ? slice : lightest;
        round_slices[round] = lightest;
        for (size_t k = 0; k < threads; k++)
            self->slice_edges[lightest] += qb_degree_at(seats, self->model, round * threads + k);
    }
    QB_TRY(qb_list_by_key(round_slices, seats->rounds, self->slices, arena, &slice_rounds));
    memcpy(first_rounds, slice_rounds.starts, (self->slices + 1) * sizeof *first_rounds);
    QB_TAKE(arena, variables, seats->rounds * threads);
    for (size_t round = 0; round < seats->rounds; round++)
        memcpy(variables + round * threads, seats->variables + slice_rounds.items[round] * threads,
               threads * sizeof *variables);
    seats->variables = variables;
    return QB_OK;
}

/* Squares make the search level out the fullest and the emptiest rows first, and those two decide
 * how much work every row of their round does. */
static int64_t cost_of(const search *self, size_t cell, int32_t count) {
    const int64_t excess = (int64_t)SHARE_UNITS * count - self->shares[cell];
    const int64_t overflow = count - (int64_t)self->most_edges;
    return excess * excess + (overflow > 0 ? OVERFLOW_COST * overflow : 0);
}

static int64_t cost_of_moving(const search *self, uint32_t variable, size_t to) {
    const qb_lists checks = self->model->checks;
    int64_t cost = 0;
    for (size_t edge = checks.starts[variable]; edge < checks.starts[variable + 1]; edge++) {
        const size_t left = checks.items[edge] * self->slices + self->variable_slices[variable];
        const size_t joined = checks.items[edge] * self->slices + to;
        cost += cost_of(self, left, self->counts[left] - 1) -
                cost_of(self, left, self->counts[left]) +
                cost_of(self, joined, self->counts[joined] + 1) -
                cost_of(self, joined, self->counts[joined]);
    }
    return cost;
}

static void count_variable(const search *self, uint32_t variable, int32_t change) {
    const qb_lists checks = self->model->checks;
    for (size_t edge = checks.starts[variable]; edge < checks.starts[variable + 1]; edge++)
        self->counts[checks.items[edge] * self->slices + self->variable_slices[variable]] += change;
}

static void move(const search *self, uint32_t variable, size_t to) {
    count_variable(self, variable, -1);
    self->variable_slices[variable] = (uint32_t)to;
    count_variable(self, variable, 1);
}

/* Trades a variable for the best of some of the same degree in another slice. A trade that gains
 * nothing is made too, since it moves a misfit to where a later trade can resolve it. */
static void trade(const search *self, uint32_t variable, size_t to, uint64_t random) {
    const size_t from = self->variable_slices[variable];
    const size_t list = qb_list_length(self->model->checks, variable) * self->slices + to;
    const size_t peers = qb_list_length(self->peers, list);
    uint32_t *variables = self->seats->variables, *positions = self->variable_positions;
    uint32_t partner = QB_NONE;
    int64_t best = 1 - cost_of_moving(self, variable, to);
    move(self, variable, to);
    for (size_t k = 0; k < qb_min(peers, PARTNERS); k++) {
        const size_t peer = self->peers.starts[list] + (random + k) % peers;
        const uint32_t other = variables[self->peers.items[peer]];
        const int64_t cost = cost_of_moving(self, other, from);
        if (cost < best) {
            best = cost;
            partner = other;
        }
    }
    move(self, partner == QB_NONE ? variable : partner, from);
    if (partner == QB_NONE)
        return;
    const uint32_t position = positions[variable];
    variables[positions[variable] = positions[partner]] = variable;
    variables[positions[partner] = position] = partner;
}

/* Tries to move one of a check's edges from its fullest slice to its emptiest. Returns false if
 * that could not help the check. */
static bool level_check(const search *self, size_t check, uint64_t random) {
    const size_t first = check * self->slices;
    int64_t fall = INT64_MAX, rise = INT64_MAX;
    size_t from = 0, to = 0;
    for (size_t k = 0; k < self->slices; k++) {
        const size_t slice = (k + (random >> 48)) % self->slices, cell = first + slice;
        const int32_t count = self->counts[cell];
        const int64_t now = cost_of(self, cell, count);
        if (count && cost_of(self, cell, count - 1) - now < fall) {
            fall = cost_of(self, cell, count - 1) - now;
            from = slice;
        }
        if (cost_of(self, cell, count + 1) - now < rise) {
            rise = cost_of(self, cell, count + 1) - now;
            to = slice;
        }
    }
    if (fall == INT64_MAX || fall + rise > -SHARE_UNITS * SHARE_UNITS)
        return false;
    const qb_lists edges = self->model->check_edges;
    size_t skipped = (random >> 32) % (size_t)self->counts[first + from];
    for (size_t k = edges.starts[check];; k++) {
        const uint32_t variable = self->edge_variables[edges.items[k]];
        if (self->variable_slices[variable] == from && skipped-- == 0) {
            trade(self, variable, to, (uint32_t)random);
            return true;
        }
    }
}

static qb_status take_stock(search *self, const uint32_t *first_rounds, qb_arena *arena) {
    const qb_model *model = self->model;
    const qb_seats *seats = self->seats;
    const size_t positions = seats->rounds * seats->threads, slices = self->slices;
    uint32_t *lists;
    size_t num_lists = 1;
    QB_TAKE(arena, lists, positions);
    QB_TAKE(arena, self->counts, model->num_detectors * slices);
    QB_TAKE(arena, self->shares, model->num_detectors * slices);
    QB_TAKE(arena, self->variable_slices, model->num_variables);
    QB_TAKE(arena, self->variable_positions, model->num_variables);
    QB_TRY(qb_list_owners(model->checks, model->num_variables, arena, &self->edge_variables));
    for (size_t position = 0, slice = 0; position < positions; position++) {
        const uint32_t variable = seats->variables[position];
        slice += position == first_rounds[slice + 1] * seats->threads;
        if (variable == QB_NONE)
            continue;
        const size_t degree = qb_list_length(model->checks, variable);
        lists[position] = (uint32_t)(degree * slices + slice);
        num_lists = qb_max(num_lists, (degree + 1) * slices);
        self->variable_slices[variable] = (uint32_t)slice;
        self->variable_positions[variable] = (uint32_t)position;
        count_variable(self, variable, 1);
    }
    for (size_t cell = 0; cell < model->num_detectors * slices; cell++)
        self->shares[cell] =
            (int32_t)(SHARE_UNITS * qb_list_length(model->check_edges, cell / slices) *
                      self->slice_edges[cell % slices] / qb_max(1, model->num_edges));
    return qb_list_by_key(lists, positions, num_lists, arena, &self->peers);
}

qb_status qb_cut_into_slices(qb_seats *seats, const qb_model *model, size_t slices,
                             size_t most_edges, uint32_t *first_rounds, qb_arena *arena) {
    search self = {seats, model, slices, most_edges};
    QB_TAKE(arena, self.slice_edges, slices);
    QB_TRY(deal_rounds(&self, first_rounds, arena));
    QB_TRY(take_stock(&self, first_rounds, arena));
    /* Each sweep also pays for a trade in every so many checks, so that a few hopeless checks do
     * not keep it going for long. */
    for (size_t sweep = 0, trades = 0, uneven = 1;
         uneven && trades < TRADES_PER_VARIABLE * model->num_variables; sweep++) {
        QB_TRY(qb_poll());
        uneven = 0;
        for (size_t check = 0; check < model->num_detectors; check++)
            uneven += level_check(&self, check, qb_random_at(sweep, check));
        trades += uneven + model->num_detectors / PARTNERS;
    }
    return QB_OK;
}
