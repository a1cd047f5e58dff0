/* An access is the group of seats that local memory serves together. It takes as many turns as its
 * fullest bank has edges, so one conflict costs as much as sixteen in different banks. The search
 * therefore aims at accesses with no conflict, and lets a few take an extra turn to absorb the
 * conflicts that cannot be removed. Minimising the number of conflicts instead measured 1.46 turns
 * an access on the gross code, against 1.13. */
#include "relay/gpu/banks.h"

#include "base/progress.h"

#include "base/bits.h"
#include "device/cache.h"
#include "relay/gpu/kernels/interface.h"

#include <string.h>

enum {
    TURN_BYTES = 128, /* Local memory serves this many bytes in one turn. */
    VECTOR_BYTES = 16,
    MOST_PARTNERS = 64,
    /* An edge in conflict tries this many moves, on average, before its access is allowed another
     * turn. */
    PATIENCE = 400,
    /* A large model's patience is cut to this divided by its edges, which bounds the search's
     * time. */
    TOTAL_PATIENCE = 16000000,
    /* When seats can be traded too, the search goes on gaining for this many times as long. */
    PATIENCE_FOR_SEATS = 4,
    /* One trade in this many may add a conflict, which leads the search out of dead ends. */
    TRADES_PER_BAD_ONE = 100,
    /* This is part of the cache's key, so raise it with any change to the search. */
    VERSION = 2,
};

typedef struct search {
    qb_seating seating;
    uint32_t banks;
    /* For each access and bank, the number of edges whose words are in that bank. */
    uint8_t *loads;
    uint8_t *turns; /* For each access, the turns that it may take beyond the first. */
    uint32_t *edge_variables;
} search;

static uint32_t access_of(const search *self, uint32_t edge) {
    return self->seating.edge_seats[edge] & -self->banks;
}

static uint8_t *load_of(const search *self, uint32_t edge, uint32_t word) {
    return &self->loads[access_of(self, edge) | (word & (self->banks - 1))];
}

/* Returns how many more edges the word's bank can take in this edge's access. The number is
 * negative if the bank has a conflict. */
static int room_for(const search *self, uint32_t edge, uint32_t word) {
    return self->turns[access_of(self, edge)] + 1 - *load_of(self, edge, word);
}

static int conflicts_added(const search *self, uint32_t edge, uint32_t from, uint32_t to) {
    return (room_for(self, edge, to) <= 0) - (room_for(self, edge, from) < 0);
}

/* Swaps the edge's word with that of another edge of its row: the best of up to MOST_PARTNERS,
 * tried from a random start. Swaps that gain nothing are made too, because they move a conflict to
 * where a later swap can resolve it. */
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

/* Trades seats with a random edge of the same variable. A trade that adds conflicts is nearly
 * always undone. */
static void reseat_edge(const search *self, uint32_t edge, uint32_t random) {
    const uint32_t *starts = self->seating.variable_starts + self->edge_variables[edge];
    const uint32_t other = starts[0] + random % (starts[1] - starts[0]);
    if (other != edge && self->seating.edge_seats[other] != QB_NONE &&
        trade_seats(self, edge, other) > (int)((random >> 8) % TRADES_PER_BAD_ONE == 0))
        trade_seats(self, edge, other);
}

static qb_status find_order(const qb_seating *seating, qb_arena *arena) {
    search self = {*seating, (uint32_t)(TURN_BYTES / seating->word_bytes)};
    const uint32_t *words = seating->edge_words;
    QB_TAKE(arena, self.loads, seating->seats);
    QB_TAKE(arena, self.turns, seating->seats);
    for (uint32_t edge = 0; edge < seating->edges; edge++) {
        QB_TRY(qb_poll_at(edge));
        if (seating->edge_seats[edge] != QB_NONE)
            ++*load_of(&self, edge, words[edge]);
    }

    if (seating->variable_starts)
        QB_TRY(qb_list_owners((qb_lists){(uint32_t *)seating->variable_starts}, seating->variables,
                              arena, &self.edge_variables));

    const size_t patience = qb_min(PATIENCE, TOTAL_PATIENCE / seating->edges + 1) *
                            (seating->variable_starts ? PATIENCE_FOR_SEATS : 1);
    const size_t sweeps_before_giving_in = patience * 3 / 20;
    size_t conflicts = 1;
    for (uint64_t sweep = 0; sweep < 20 * patience && conflicts; sweep++) {
        conflicts = 0;
        for (uint32_t edge = 0; edge < seating->edges; edge++) {
            QB_TRY(qb_poll_at(sweep * seating->edges + edge));
            if (seating->edge_seats[edge] == QB_NONE || room_for(&self, edge, words[edge]) >= 0)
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
    QB_TRY(qb_poll());
    memcpy(entry + seating->edges, seating->edge_seats, bytes);
    (void)qb_cache_store("order", key, entry, 2 * bytes);
    return QB_OK;
}

size_t qb_row_stride(size_t length, size_t word_bytes) {
    const size_t vectors = qb_round_up(length, 4) * word_bytes / VECTOR_BYTES;
    return length ? (vectors | 1) * VECTOR_BYTES / word_bytes : 0;
}
