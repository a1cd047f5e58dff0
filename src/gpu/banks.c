/* An access takes as many turns as its fullest bank has edges, so one conflict costs as much as
 * sixteen. The search therefore aims at accesses with none, and lets a few take an extra turn to
 * absorb the conflicts that cannot go away. Minimising the number of conflicts instead leaves one
 * in almost every second access. */
#include "gpu/banks.h"

#include "base/bits.h"

enum {
    TURN_BYTES = 128, /* What local memory serves at once. */
    MOST_PARTNERS = 64,
    PATIENCE = 400,   /* Moves per edge in conflict, on average, before its access gives in. */
    FREE_SWEEPS = 60, /* In which none does. */
    MOST_SWEEPS = 20 * PATIENCE,
};

typedef struct search {
    qb_plan *plan;
    const qb_model *model;
    uint32_t banks;
    uint8_t *loads; /* Per access (the seats that are served together) and bank: its edges. */
    uint8_t *turns; /* Per access: how many it may take, less one. */
} search;

static uint32_t access_of(const search *self, uint32_t edge) {
    return self->plan->edge_seats[edge] & -self->banks;
}

static uint8_t *load_of(const search *self, uint32_t edge, uint32_t word) {
    return &self->loads[access_of(self, edge) | (word & (self->banks - 1))];
}

/* How many more edges of this one's access the word's bank can take; negative in a conflict. */
static int room_for(const search *self, uint32_t edge, uint32_t word) {
    return self->turns[access_of(self, edge)] + 1 - *load_of(self, edge, word);
}

static int conflicts_added(const search *self, uint32_t edge, uint32_t from, uint32_t to) {
    return (room_for(self, edge, to) <= 0) - (room_for(self, edge, from) < 0);
}

/* Makes the best swap with another edge of the row, from a random start. Swaps that gain nothing
 * are made too: they move a conflict to where a later swap can resolve it. */
static void move_edge(const search *self, uint32_t edge, uint32_t random) {
    const qb_lists rows = self->model->check_edges;
    const uint32_t check = self->model->checks.items[edge], degree = qb_list_length(rows, check);
    uint32_t *words = self->plan->edge_words, partner = edge;
    const uint32_t from = words[edge];
    int best = 1;
    for (uint32_t k = 0, at = random % degree; k < qb_min(degree, MOST_PARTNERS); k++, at++) {
        const uint32_t other = rows.items[rows.starts[check] + (at < degree ? at : at - degree)];
        if (access_of(self, edge) == access_of(self, other) ||
            !((from ^ words[other]) & (self->banks - 1)))
            continue;
        const int added = conflicts_added(self, edge, from, words[other]) +
                          conflicts_added(self, other, words[other], from);
        if (added < best) {
            best = added;
            partner = other;
        }
    }
    const uint32_t to = words[partner];
    --*load_of(self, edge, from);
    --*load_of(self, partner, to);
    ++*load_of(self, edge, words[edge] = to);
    ++*load_of(self, partner, words[partner] = from);
}

qb_status qb_spread_over_banks(qb_plan *plan, const qb_model *model, qb_arena *arena) {
    search self = {plan, model, (uint32_t)(TURN_BYTES / plan->word_bytes)};
    QB_TAKE(arena, self.loads, plan->slots * plan->shape.threads);
    QB_TAKE(arena, self.turns, plan->slots * plan->shape.threads);
    for (uint32_t edge = 0; edge < model->num_edges; edge++)
        ++*load_of(&self, edge, plan->edge_words[edge]);

    size_t conflicts = 1;
    for (uint64_t sweep = 0; sweep < MOST_SWEEPS && conflicts; sweep++) {
        conflicts = 0;
        for (uint32_t edge = 0; edge < model->num_edges; edge++) {
            if (room_for(&self, edge, plan->edge_words[edge]) >= 0)
                continue;
            const uint64_t random = qb_random_at(sweep, edge);
            if (sweep > FREE_SWEEPS && (random >> 32) % PATIENCE == 0)
                self.turns[access_of(&self, edge)]++;
            else
                move_edge(&self, edge, (uint32_t)random);
            conflicts++;
        }
    }
    return QB_OK;
}
