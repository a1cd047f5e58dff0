#include "api/auto_windows.h"

#include <string.h>

enum {
    /* A window is three times its buffer, the rounds that it sees and does not commit. */
    BUFFERS_IN_WINDOW = 3,
    SHORTEST_BUFFER = 4,
    WINDOWS_IN_LONG_MODEL = 2,
};

/* Windows are safe only if logical errors lie within a few rounds, as in a memory. A chain, or a
 * stability experiment, has its distance along the rounds, and windows would throw that away. Such
 * a model has few cycles, or observables that only some rounds flip. */
static qb_status is_like_a_memory(const qb_model *graph, qb_rounds rounds, qb_arena *scratch,
                                  bool *is_like) {
    const qb_lists observables = graph->observables;
    *is_like = graph->num_observables && 2 * graph->num_variables >= 3 * graph->num_detectors;
    uint8_t
        *quarters; /* For each observable, a bit for each quarter of the rounds that flips it. */
    QB_TAKE(scratch, quarters, graph->num_observables);
    for (size_t v = 0; v < graph->num_variables; v++) {
        const size_t round = rounds.of_detectors[graph->checks.items[graph->checks.starts[v]]];
        for (uint32_t k = observables.starts[v]; k < observables.starts[v + 1]; k++)
            quarters[observables.items[k]] |= (uint8_t)(1U << 4 * round / rounds.count);
    }
    for (size_t k = 0; k < graph->num_observables; k++)
        *is_like &= quarters[k] == 15 || quarters[k] == 0;
    return QB_OK;
}

typedef struct search {
    const qb_model *graph;
    const uint32_t *rounds;
    qb_lists variables_of;
    uint32_t *queue, *steps; /* The second counts from 1, and is 0 where the search has not been. */
} search;

/* Searches breadth first within a detector's round, and returns the farthest detector. */
static uint32_t farthest_from(const search *self, uint32_t start) {
    const qb_lists checks = self->graph->checks, variables = self->variables_of;
    memset(self->steps, 0, self->graph->num_detectors * sizeof *self->steps);
    size_t count = 1;
    self->queue[0] = start;
    self->steps[start] = 1;
    for (size_t next = 0; next < count; next++) {
        const uint32_t from = self->queue[next];
        for (uint32_t k = variables.starts[from]; k < variables.starts[from + 1]; k++) {
            const uint32_t *edges = checks.starts + variables.items[k];
            for (uint32_t edge = edges[0]; edge < edges[1]; edge++) {
                const uint32_t to = checks.items[edge];
                if (self->steps[to] || self->rounds[to] != self->rounds[start])
                    continue;
                self->steps[to] = self->steps[from] + 1;
                self->queue[count++] = to;
            }
        }
    }
    return self->queue[count - 1];
}

/* The most detectors on a shortest path across a middle round. That is about the distance of a
 * surface or repetition code, whose errors form strings as long in time. On a bicycle code it is
 * far less, and so is the buffer that suffices. */
static qb_status measure_width(const qb_model *graph, qb_rounds rounds, qb_arena *scratch,
                               size_t *width) {
    search self = {graph, rounds.of_detectors};
    QB_TRY(qb_list_variables_of_detectors(graph, scratch, &self.variables_of));
    QB_TAKE(scratch, self.queue, graph->num_detectors);
    QB_TAKE(scratch, self.steps, graph->num_detectors);
    uint32_t start = 0;
    while (rounds.of_detectors[start] != rounds.count / 2)
        start++;
    *width = self.steps[farthest_from(&self, farthest_from(&self, start))];
    return QB_OK;
}

static qb_status choose(const qb_model *graph, qb_rounds rounds, qb_arena *scratch,
                        size_t *window) {
    bool is_memory;
    size_t width;
    QB_TRY(is_like_a_memory(graph, rounds, scratch, &is_memory));
    if (!is_memory)
        return QB_OK;
    QB_TRY(measure_width(graph, rounds, scratch, &width));
    const size_t wanted =
        BUFFERS_IN_WINDOW * qb_max(qb_max(SHORTEST_BUFFER, width), 2 * rounds.reach);
    *window = rounds.count > WINDOWS_IN_LONG_MODEL * wanted ? wanted : 0;
    return QB_OK;
}

qb_status qb_choose_window(const qb_model *graph, qb_rounds rounds, size_t *window) {
    *window = 0;
    if (rounds.count <= (size_t)WINDOWS_IN_LONG_MODEL * BUFFERS_IN_WINDOW * SHORTEST_BUFFER)
        return QB_OK;
    qb_arena scratch = {0};
    const qb_status status = choose(graph, rounds, &scratch, window);
    qb_arena_free(&scratch);
    return status;
}
