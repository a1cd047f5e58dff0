#include "window/timeline.h"

#include "base/progress.h"
#include "model/llr.h"
#include "model/symptom_index.h"

#include <stdlib.h>

enum { LONGEST_PERIOD = 16, PLACE_BITS = 26 };

_Static_assert(QB_MAX_DETECTORS <= 1 << PLACE_BITS, "a place must fit in a key");

typedef struct keyed_variable {
    uint64_t key;
    uint32_t variable;
} keyed_variable;

static int compare_keys(const void *a, const void *b) {
    const keyed_variable *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return qb_compare_u32(&left->variable, &right->variable);
}

/* A variable's first place in its round, and then a hash of its symptom as seen from that round.
 * Sorting by this keeps neighbours together in memory. */
static uint64_t key_of(const qb_timeline *self, size_t round, uint32_t variable) {
    const qb_lists checks = self->graph->checks;
    uint64_t hash = qb_observables_hash(self->graph, variable), first = UINT64_MAX;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        const uint64_t later = self->rounds.of_detectors[checks.items[k]] - round;
        const uint64_t place = later << 32 | self->places[checks.items[k]];
        hash ^= qb_random_at(0, place);
        first = qb_min(first, place);
    }
    return first << (64 - PLACE_BITS) | hash >> PLACE_BITS;
}

/* Priors are compared as quantized, since those of like rounds can differ in their last digits. */
static void sort_round(qb_timeline *self, size_t round, keyed_variable *room) {
    uint32_t *variables = self->variables.items + self->variables.starts[round];
    const size_t count = qb_list_length(self->variables, round);
    for (size_t k = 0; k < count; k++)
        room[k] = (keyed_variable){key_of(self, round, variables[k]), variables[k]};
    qsort(room, count, sizeof *room, compare_keys);
    uint64_t signature = qb_mix(qb_list_length(self->detectors, round));
    for (size_t k = 0; k < count; k++) {
        variables[k] = room[k].variable;
        signature =
            qb_random_at(signature ^ room[k].key, qb_quantize(self->graph->llrs[variables[k]]));
    }
    self->signatures[round] = signature;
}

static qb_status sort_variables(qb_timeline *self, qb_arena *arena, qb_arena *scratch) {
    const qb_lists checks = self->graph->checks;
    const size_t count = self->graph->num_variables;
    uint32_t *first_rounds;
    QB_TAKE(scratch, first_rounds, count);
    for (size_t v = 0; v < count; v++) {
        size_t first = SIZE_MAX;
        for (uint32_t k = checks.starts[v]; k < checks.starts[v + 1]; k++)
            first = qb_min(first, self->rounds.of_detectors[checks.items[k]]);
        first_rounds[v] = (uint32_t)first;
    }
    QB_TRY(qb_list_by_key(first_rounds, count, self->rounds.count, arena, &self->variables));
    const size_t most = qb_longest_list(self->variables, self->rounds.count);
    keyed_variable *room;
    QB_TAKE(scratch, room, most);
    for (size_t round = 0; round < self->rounds.count; round++) {
        QB_TRY(qb_poll());
        sort_round(self, round, room);
    }
    return QB_OK;
}

/* The tail is the rounds from `end` on, which differ from the repeating ones. A stream takes each
 * round for a repeating one until its last is pushed. So all of the tail's rounds but the last must
 * have as many detectors as a repeating round in their place would. */
static bool has_tail_of_usual_sizes(const qb_timeline *self, size_t end, size_t period) {
    for (size_t round = end; round + 1 < self->rounds.count; round++)
        if (qb_list_length(self->detectors, round) !=
            qb_list_length(self->detectors, round - period))
            return false;
    return true;
}

/* Finds the longest run of rounds that repeats, and its shortest period. */
static void find_repetition(qb_timeline *self, size_t longest_tail) {
    const size_t count = self->rounds.count;
    for (size_t period = 1, longest = 0; period <= LONGEST_PERIOD; period++)
        for (size_t start = 0, end = period + 1; end <= count; end++) {
            if (self->signatures[end - 1] != self->signatures[end - 1 - period])
                start = end - period;
            const size_t length = end - start;
            if (length <= longest || length < qb_shortest_repetition(self, period) ||
                count - end > longest_tail || !has_tail_of_usual_sizes(self, end, period))
                continue;
            longest = length;
            self->head = start;
            self->period = period;
            self->tail = count - end;
        }
}

qb_status qb_timeline_init(qb_timeline *self, const qb_model *graph, qb_rounds rounds,
                           size_t longest_tail, qb_arena *arena) {
    *self = (qb_timeline){graph, rounds};
    QB_TRY(qb_list_by_key(rounds.of_detectors, graph->num_detectors, rounds.count, arena,
                          &self->detectors));
    QB_TAKE(arena, self->places, graph->num_detectors);
    QB_TAKE(arena, self->signatures, rounds.count);
    for (uint32_t position = 0; position < graph->num_detectors; position++) {
        const uint32_t detector = self->detectors.items[position];
        self->places[detector] = position - self->detectors.starts[rounds.of_detectors[detector]];
    }
    qb_arena scratch = {0};
    const qb_status status = sort_variables(self, arena, &scratch);
    qb_arena_free(&scratch);
    QB_TRY(status);
    find_repetition(self, longest_tail);
    return QB_OK;
}

size_t qb_like_round(const qb_timeline *self, size_t index, size_t length) {
    const size_t count = self->rounds.count, end = count - self->tail;
    if (length - index <= self->tail)
        return count - (length - index);
    return index < end ? index : end - self->period + (index - end) % self->period;
}
