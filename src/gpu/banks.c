#include "gpu/banks.h"

#include "base/bits.h"

/* Local memory serves this many bytes at once, if they lie in different banks. */
enum { WAVE_BYTES = 128, SWEEPS = 400 };

typedef struct search {
    qb_plan *plan;
    uint32_t bank_mask;
    uint8_t *loads; /* Per access (the seats that are served together) and bank: its edges. */
} search;

static uint8_t *load_of(const search *self, uint32_t edge, uint32_t word) {
    return &self->loads[(self->plan->edge_seats[edge] & ~self->bank_mask) | (word & self->bank_mask)];
}

/* Makes the best swap with another edge of the row, from a random start. Swaps that gain nothing
 * are made too: they move a conflict to where a later swap can resolve it. */
static void move_edge(const search *self, uint32_t edge, const uint32_t *row, size_t degree,
                      uint64_t random) {
    uint32_t *words = self->plan->edge_words, partner = edge;
    int best_change = 1;
    for (size_t k = 0, at = random % degree; k < qb_min(degree, 64); k++, at++) {
        const uint32_t other = row[at < degree ? at : at - degree];
        if (load_of(self, edge, 0) == load_of(self, other, 0) ||
            !((words[edge] ^ words[other]) & self->bank_mask))
            continue;
        const int change = *load_of(self, edge, words[other]) + *load_of(self, other, words[edge]) -
                           *load_of(self, edge, words[edge]) - *load_of(self, other, words[other]) +
                           2;
        if (change < best_change) {
            best_change = change;
            partner = other;
        }
    }
    const uint32_t from = words[edge], to = words[partner];
    --*load_of(self, edge, from);
    --*load_of(self, partner, to);
    ++*load_of(self, edge, words[edge] = to);
    ++*load_of(self, partner, words[partner] = from);
}

qb_status qb_spread_over_banks(qb_plan *plan, const qb_model *model, qb_arena *arena) {
    search self = {plan, (uint32_t)(WAVE_BYTES / plan->word_bytes - 1), NULL};
    QB_TAKE(arena, self.loads, plan->slots * plan->shape.threads);
    for (uint32_t edge = 0; edge < model->num_edges; edge++)
        ++*load_of(&self, edge, plan->edge_words[edge]);

    const qb_lists rows = model->check_edges;
    size_t conflicts = 1;
    for (uint64_t sweep = 0; sweep < SWEEPS && conflicts; sweep++) {
        conflicts = 0;
        for (uint32_t edge = 0; edge < model->num_edges; edge++) {
            if (*load_of(&self, edge, plan->edge_words[edge]) < 2)
                continue;
            const uint32_t check = model->checks.items[edge];
            move_edge(&self, edge, rows.items + rows.starts[check], qb_list_length(rows, check),
                      qb_random_at(sweep, edge));
            conflicts++;
        }
    }
    return QB_OK;
}
