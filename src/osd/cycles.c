#include "osd/cycles.h"

#include "base/progress.h"

#include <stdlib.h>

/* Most clusters are so small that a poll would take longer than their sweep. */
enum { CHOICES_WORTH_A_POLL = 512 };

void qb_cycles_free(qb_cycles *self) {
    free(self->steps.items);
    free(self->choices.items);
    free(self->starts.items);
    free(self->items.items);
    free(self->uses.items);
    free(self->moves.items);
}

static qb_status poll_if_large(const qb_cycles *self) {
    return self->choices.count >= CHOICES_WORTH_A_POLL ? qb_poll() : QB_OK;
}

/* Lists the cycles of up to 64 choices, from `first` on. */
static qb_status list_cycles(qb_cycles *self, const qb_parities *parities, size_t first,
                             size_t count) {
    uint64_t *uses = self->uses.items;
    size_t places[64] = {0}, total = count;
    for (size_t k = 0; k < count; k++)
        qb_parities_aim(parities, self->choices.items[first + k].variable, UINT64_C(1) << k);
    for (size_t step = 0; step < self->steps.count; step++) {
        uses[step] = qb_parities_express(parities, self->steps.items[step]);
        for (uint64_t bits = uses[step]; bits; bits &= bits - 1, total++)
            places[__builtin_ctzll(bits)]++;
    }
    QB_RESERVE(self->items, total);
    QB_RESERVE(self->starts, count);
    for (size_t k = 0; k < count; k++) {
        const size_t start = self->items.count;
        self->items.items[start] = (uint32_t)(first + k);
        self->items.count += 1 + places[k];
        self->starts.items[self->starts.count++] = self->items.count;
        places[k] = start + 1;
    }
    for (uint32_t step = 0; step < self->steps.count; step++)
        for (uint64_t bits = uses[step]; bits; bits &= bits - 1)
            self->items.items[places[__builtin_ctzll(bits)]++] = step;
    return QB_OK;
}

static int64_t change_of(const qb_cycles *self, size_t cycle) {
    int64_t change = 0;
    for (size_t k = self->starts.items[cycle]; k < self->starts.items[cycle + 1]; k++)
        change += self->choices.items[self->items.items[k]].change;
    return change;
}

/* Adds the cycle to the solution, and returns the change in weight. */
static int64_t add_cycle(const qb_cycles *self, size_t cycle) {
    int64_t change = 0;
    for (size_t k = self->starts.items[cycle]; k < self->starts.items[cycle + 1]; k++) {
        qb_choice *choice = &self->choices.items[self->items.items[k]];
        change += choice->change;
        choice->change = -choice->change;
        choice->in_solution ^= true;
    }
    return change;
}

static int64_t make_move(const qb_cycles *self, qb_move move) {
    const int64_t change = add_cycle(self, move.first);
    return move.second == move.first ? change : change + add_cycle(self, move.second);
}

static qb_status list_moves(qb_cycles *self, size_t order) {
    const size_t count = self->starts.count - 1, paired = qb_min(order, count);
    self->moves.count = 0;
    QB_TRY(poll_if_large(self));
    for (uint32_t k = 0; k < count; k++) {
        const int64_t change = change_of(self, k);
        if (change < 0)
            QB_PUSH(self->moves, (qb_move){change, k, k});
    }
    for (uint32_t i = 0; i + 1 < paired; i++) {
        QB_TRY(poll_if_large(self));
        const int64_t first_change = add_cycle(self, i);
        for (uint32_t j = i + 1; j < paired; j++) {
            const int64_t change = first_change + change_of(self, j);
            if (change < 0)
                QB_PUSH(self->moves, (qb_move){change, i, j});
        }
        add_cycle(self, i);
    }
    return QB_OK;
}

static int compare_moves(const void *left, const void *right) {
    const qb_move *a = left, *b = right;
    if (a->change != b->change)
        return a->change < b->change ? -1 : 1;
    return a->first != b->first ? qb_compare_u32(&a->first, &b->first)
                                : qb_compare_u32(&a->second, &b->second);
}

qb_status qb_cycles_list(qb_cycles *self, const qb_parities *parities) {
    self->starts.count = self->items.count = 0;
    QB_PUSH(self->starts, 0);
    QB_RESERVE(self->uses, self->steps.count);
    for (size_t first = self->steps.count; first < self->choices.count; first += 64) {
        QB_TRY(poll_if_large(self));
        QB_TRY(list_cycles(self, parities, first, qb_min(64, self->choices.count - first)));
    }
    return QB_OK;
}

/* A Gray code reaches each subset by adding one cycle to the last. */
qb_status qb_cycles_try_all(const qb_cycles *self) {
    const size_t count = self->starts.count - 1;
    uint32_t subset = 0, best = 0;
    int64_t change = 0, least = 0;
    for (uint32_t step = 1; !(step >> count); step++) {
        QB_TRY(qb_poll_at(step));
        change += add_cycle(self, __builtin_ctz(step));
        subset = step ^ step >> 1;
        if (change < least || (change == least && subset < best)) {
            least = change;
            best = subset;
        }
    }
    for (size_t cycle = 0; cycle < count; cycle++)
        if ((subset ^ best) >> cycle & 1)
            add_cycle(self, cycle);
    return QB_OK;
}

qb_status qb_cycles_sweep(qb_cycles *self, size_t order) {
    for (;;) {
        QB_TRY(list_moves(self, order));
        if (!self->moves.count)
            return QB_OK;
        qsort(self->moves.items, self->moves.count, sizeof(qb_move), compare_moves);
        /* An earlier move may have spoilt a later one, which is then taken back. */
        for (size_t k = 0; k < self->moves.count; k++) {
            QB_TRY(qb_poll_at(k));
            if (make_move(self, self->moves.items[k]) >= 0)
                make_move(self, self->moves.items[k]);
        }
    }
}
