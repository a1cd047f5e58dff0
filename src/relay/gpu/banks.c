/* An access takes as many turns as its fullest bank has edges, so one conflict costs as much as
 * sixteen. The search therefore aims at accesses with none, and lets a few take an extra turn to
 * absorb the conflicts that cannot go away. Minimising the number of conflicts instead leaves one
 * in almost every second access. */
#include "relay/gpu/banks.h"

#include "base/bits.h"
#include "device/cache.h"

#include <string.h>

enum {
    TURN_BYTES = 128, /* What local memory serves at once. */
    VECTOR_BYTES = 16,
    MOST_PARTNERS = 64,
    PATIENCE = 400, /* Moves per edge in conflict, on average, before its access gives in. */
    /* Large models get less, so that this times their edges bounds the search's time. */
    TOTAL_PATIENCE = 16000000,
    /* With seats to trade, a search goes on gaining for this many times as long. */
    PATIENCE_FOR_SEATS = 4,
    TRADES_PER_BAD_ONE = 100, /* A few that add a conflict lead out of dead ends. */
    /* Part of the cache's key: a change to the search needs a new one. */
    VERSION = 2,
};

typedef struct search {
    qb_seating seating;
    uint32_t banks;
    uint8_t *loads; /* Per access (the seats that are served together) and bank: its edges. */
    uint8_t *turns; /* Per access: how many it may take, less one. */
    uint32_t *edge_variables;
} search;

static uint32_t access_of(const search *self, uint32_t edge) {
    return self->seating.edge_seats[edge] & -self->banks;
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
    const qb_lists rows = self->seating.rows;
    const uint32_t row = self->seating.edge_rows[edge], degree = qb_list_length(rows, row);
    uint32_t *words = self->seating.edge_words, partner = edge;
    const uint32_t from = words[edge];
    int best = 1;
    for (uint32_t k = 0, at = random % degree; k < qb_min(degree, MOST_PARTNERS); k++, at++) {
        const uint32_t other = rows.items[rows.starts[row] + (at < degree ? at : at - degree)];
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

/* Trades the two edges' seats, and returns the change in conflicts. */
static int trade_seats(const search *self, uint32_t edge, uint32_t other) {
    uint32_t *seats = self->seating.edge_seats;
    const uint32_t *words = self->seating.edge_words, seat = seats[edge];
    int added =
        -(room_for(self, edge, words[edge]) < 0) - (room_for(self, other, words[other]) < 0);
    --*load_of(self, edge, words[edge]);
    --*load_of(self, other, words[other]);
    seats[edge] = seats[other];
    seats[other] = seat;
    ++*load_of(self, edge, words[edge]);
    ++*load_of(self, other, words[other]);
    return added + (room_for(self, edge, words[edge]) < 0) +
           (room_for(self, other, words[other]) < 0);
}

/* Keeps a trade with another edge of the variable unless it adds conflicts. */
static void reseat_edge(const search *self, uint32_t edge, uint32_t random) {
    const uint32_t *starts = self->seating.variable_starts + self->edge_variables[edge];
    const uint32_t other = starts[0] + random % (starts[1] - starts[0]);
    if (other != edge &&
        trade_seats(self, edge, other) > (int)((random >> 8) % TRADES_PER_BAD_ONE == 0))
        trade_seats(self, edge, other);
}

static qb_status find_order(const qb_seating *seating, qb_arena *arena) {
    search self = {*seating, (uint32_t)(TURN_BYTES / seating->word_bytes)};
    const uint32_t *words = seating->edge_words;
    QB_TAKE(arena, self.loads, seating->seats);
    QB_TAKE(arena, self.turns, seating->seats);
    for (uint32_t edge = 0; edge < seating->edges; edge++)
        ++*load_of(&self, edge, words[edge]);

    QB_TAKE(arena, self.edge_variables, seating->edges);
    for (uint32_t edge = 0, v = 0; seating->variable_starts && edge < seating->edges; edge++) {
        while (edge == seating->variable_starts[v + 1])
            v++;
        self.edge_variables[edge] = v;
    }

    const size_t patience = qb_min(PATIENCE, TOTAL_PATIENCE / seating->edges + 1) *
                            (seating->variable_starts ? PATIENCE_FOR_SEATS : 1);
    const size_t sweeps_before_giving_in = patience * 3 / 20;
    size_t conflicts = 1;
    for (uint64_t sweep = 0; sweep < 20 * patience && conflicts; sweep++) {
        conflicts = 0;
        for (uint32_t edge = 0; edge < seating->edges; edge++) {
            if (room_for(&self, edge, words[edge]) >= 0)
                continue;
            const uint64_t random = qb_random_at(sweep, edge);
            if (sweep > sweeps_before_giving_in && (random >> 32) % patience == 0)
                self.turns[access_of(&self, edge)]++;
            else if (seating->variable_starts && random >> 63)
                reseat_edge(&self, edge, (uint32_t)random);
            else
                move_edge(&self, edge, (uint32_t)random);
            conflicts++;
        }
    }
    return QB_OK;
}

qb_status qb_spread_over_banks(const qb_seating *seating, qb_arena *arena) {
    const size_t bytes = seating->edges * sizeof(uint32_t);
    if (!bytes)
        return QB_OK;
    qb_digest key = {{VERSION, 2 * seating->word_bytes + (seating->variable_starts != NULL)}};
    if (seating->variable_starts)
        qb_digest_add(&key, seating->variable_starts, seating->variables * sizeof(uint32_t));
    qb_digest_add(&key, seating->edge_rows, bytes);
    qb_digest_add(&key, seating->edge_seats, bytes);
    qb_digest_add(&key, seating->edge_words, bytes);
    const qb_span known = qb_cache_load("order", key, arena);
    if (qb_span_length(known) == 2 * bytes) {
        memcpy(seating->edge_words, known.at, bytes);
        memcpy(seating->edge_seats, known.at + bytes, bytes);
        return QB_OK;
    }
    QB_TRY(find_order(seating, arena));
    uint32_t *entry;
    QB_TAKE(arena, entry, 2 * seating->edges);
    memcpy(entry, seating->edge_words, bytes);
    memcpy(entry + seating->edges, seating->edge_seats, bytes);
    (void)qb_cache_store("order", key, entry, 2 * bytes);
    return QB_OK;
}

size_t qb_row_stride(size_t length, size_t word_bytes) {
    const size_t vectors = qb_round_up(length, 4) * word_bytes / VECTOR_BYTES;
    return length ? (vectors | 1) * VECTOR_BYTES / word_bytes : 0;
}
