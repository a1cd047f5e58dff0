#include "rare/neighbours.h"

#include "base/progress.h"
#include "base/random.h"
#include "model/compact.h"
#include "rare/fault_list.h"
#include "sample/sampler.h"

#include <string.h>

enum { TRIES_FOR_EACH_FAULT = 8 };

static qb_status fill_limits(const qb_model *model, qb_lists variables, u64 *limits) {
    for (size_t detector = 0; detector < model->num_detectors; detector++) {
        QB_TRY(qb_poll_at(detector));
        const u32 first = variables.starts[detector], end = variables.starts[detector + 1];
        double total = 0;
        u64 limit = 0;
        for (u32 k = first; k < end; k++)
            total += qb_mean_flips_of(model->llrs[variables.items[k]]);
        for (u32 k = first; total > 0 && k < end; k++)
            limits[k] = limit += (u64)(qb_mean_flips_of(model->llrs[variables.items[k]]) / total *
                                       (0x1p64 - 0x1p32));
    }
    return QB_OK;
}

/* Copies `count` words to the end of the tables, and returns the copy. */
static u32 *append(qb_array *tables, const u32 *words, size_t count, u64 *place) {
    *place = tables->bytes;
    tables->bytes += count * sizeof *words;
    return memcpy((char *)tables->host + *place, words, count * sizeof *words);
}

qb_status qb_neighbours_init(qb_neighbours *self, const qb_model *model, qb_arena *arena) {
    const qb_model *graph = qb_graph_of(model);
    const size_t edges = graph->num_edges, variable_starts = graph->num_detectors + 1;
    const size_t check_starts = graph->num_variables + 1;
    qb_arena *scratch;
    qb_lists variables;
    u64 *limits;
    QB_TRY(qb_arena_nest(arena, &scratch));
    QB_TRY(qb_list_variables_of_detectors(graph, scratch, &variables));
    QB_TAKE(arena, limits, 2 * edges + qb_divide_up(check_starts + variable_starts, 2));
    QB_TRY(fill_limits(graph, variables, limits));

    qb_array tables = {limits, 0, edges * sizeof *limits};
    qb_neighbour_layout at = {graph->num_variables};
    self->checks.starts = append(&tables, graph->checks.starts, check_starts, &at.check_starts_at);
    self->checks.items = append(&tables, graph->checks.items, edges, &at.checks_at);
    self->variables.starts =
        append(&tables, variables.starts, variable_starts, &at.variable_starts_at);
    self->variables.items = append(&tables, variables.items, edges, &at.variables_at);
    self->tables = tables;
    self->layout = at;
    qb_arena_free(scratch);
    return QB_OK;
}

static u32 pick_from(qb_lists lists, u32 index, u64 bits) {
    return lists.items[lists.starts[index] + qb_pick(bits, qb_list_length(lists, index))];
}

/* Whether the cluster leaves the detector fired, and lacks the variable. */
static bool can_join(qb_lists checks, const u32 *faults, u32 length, u32 detector, u32 variable) {
    bool is_fired = false;
    for (const u32 *fault = faults; fault < faults + length; fault++) {
        if (*fault == variable)
            return false;
        for (u32 k = checks.starts[*fault]; k < checks.starts[*fault + 1]; k++)
            is_fired ^= checks.items[k] == detector;
    }
    return is_fired;
}

qb_status qb_grow_clusters(const qb_neighbours *self, uint64_t seed, qb_fault_lists lists) {
    const size_t room = lists.list_words - QB_LIST_FAULTS;
    for (size_t index = 0; index < lists.count; index++) {
        QB_TRY(qb_poll_at(index));
        u32 *list = lists.words + index * lists.list_words, *faults = list + QB_LIST_FAULTS;
        u64 key = qb_random_at(qb_mix(seed), index);
        u32 length = 1;
        faults[0] = qb_pick(key, (u32)self->layout.num_variables);
        for (size_t tries = 0; length < room && tries < TRIES_FOR_EACH_FAULT * room; tries++) {
            key = qb_random_at(key, 0);
            const u32 member = faults[qb_pick(key, length)];
            const u32 detector = pick_from(self->checks, member, qb_random_at(key, 1));
            const u32 variable = pick_from(self->variables, detector, qb_random_at(key, 2));
            if (can_join(self->checks, faults, length, detector, variable))
                faults[length++] = variable;
        }
        list[QB_LIST_LENGTH] = length;
    }
    return QB_OK;
}
