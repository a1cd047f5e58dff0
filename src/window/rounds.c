#include "window/rounds.h"

#include "base/progress.h"
#include "model/compact.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A coordinate along which one error spans more steps than this is no count of rounds. IBM's
 * circuits, for one, give each detector the index of its measurement. */
enum { LONGEST_REACH = 4, MOST_AXES = 8 };

typedef struct finder {
    const qb_model *model, *graph;
    size_t count;    /* Of the graph's detectors that are also the user's. */
    double *times;   /* For each of those. */
    double *sorted;  /* Room for as many. */
    qb_arena *arena; /* For the search alone. */
} finder;

static size_t users_detector(const finder *self, size_t detector) {
    return self->model->compact ? self->model->compact->detectors[detector] : detector;
}

static int compare_times(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static size_t reach_of(const qb_model *graph, const uint32_t *rounds) {
    const qb_lists checks = graph->checks;
    size_t reach = 0;
    for (size_t v = 0; v < graph->num_variables; v++) {
        size_t first = SIZE_MAX, last = 0;
        for (uint32_t k = checks.starts[v]; k < checks.starts[v + 1]; k++) {
            first = qb_min(first, rounds[checks.items[k]]);
            last = qb_max(last, rounds[checks.items[k]]);
        }
        reach = qb_max(reach, last - first);
    }
    return reach;
}

/* Makes a round of each distinct time. A compact graph's own detector joins the last. */
static qb_status rank_times(const finder *self, qb_rounds *rounds) {
    size_t steps = 0, distinct = 0;
    for (size_t k = 0; k < self->count; k++)
        if (!k || self->times[k] != self->times[k - 1])
            self->sorted[steps++] = self->times[k];
    qsort(self->sorted, steps, sizeof(double), compare_times);
    for (size_t k = 0; k < steps; k++)
        if (!k || self->sorted[k] != self->sorted[k - 1])
            self->sorted[distinct++] = self->sorted[k];
    for (size_t k = 0; k < self->count; k++) {
        QB_TRY(qb_poll_at(k));
        const double *found =
            bsearch(&self->times[k], self->sorted, distinct, sizeof(double), compare_times);
        rounds->of_detectors[k] = (uint32_t)(found - self->sorted);
    }
    rounds->count = qb_max(distinct, self->graph->num_detectors != 0);
    if (self->model->compact)
        rounds->of_detectors[self->count] = (uint32_t)rounds->count - 1;
    rounds->reach = reach_of(self->graph, rounds->of_detectors);
    return QB_OK;
}

static qb_status take_hints(const finder *self, qb_round_hints hints, qb_rounds *rounds) {
    QB_REQUIRE(!hints.times || hints.num_times == self->model->num_detectors, QB_ERROR_INVALID,
               "detector_rounds has %zu numbers, but the model has %zu detectors", hints.num_times,
               self->model->num_detectors);
    for (size_t k = 0; k < self->count; k++) {
        const size_t detector = users_detector(self, k);
        const size_t block = hints.times ? 0 : detector / hints.round_size;
        self->times[k] = hints.times ? hints.times[detector] : (double)block;
    }
    return rank_times(self, rounds);
}

/* Reads one coordinate of every detector, and returns whether it could be the time. That rises from
 * each detector to the next, but may fall once, where a model lists one basis after the other. */
static bool read_axis(const finder *self, const qb_point *points, size_t axis, size_t *falls) {
    *falls = 0;
    for (size_t k = 0; k < self->count && *falls <= 1; k++) {
        const qb_point point = points[users_detector(self, k)];
        if (axis >= point.count || !isfinite(point.values[axis]))
            return false;
        self->times[k] = point.values[axis];
        *falls += k && self->times[k] < self->times[k - 1];
    }
    return *falls <= 1;
}

/* Takes the coordinate that falls least and, of those, the one with the most values. It leaves
 * rounds->count at 0 if there is none. */
static qb_status follow_coordinates(const finder *self, qb_rounds *rounds) {
    qb_point *points = NULL;
    const qb_status status = qb_unroll_coordinates(
        &self->model->coordinates, self->model->num_detectors, self->arena, &points);
    if (status != QB_OK || !points)
        return status == QB_ERROR_LIMIT ? QB_OK : status;
    qb_rounds tried = {0};
    QB_TAKE(self->arena, tried.of_detectors, self->graph->num_detectors);
    for (size_t axis = 0, fewest_falls = SIZE_MAX, falls; axis < MOST_AXES; axis++) {
        if (!read_axis(self, points, axis, &falls))
            continue;
        QB_TRY(rank_times(self, &tried));
        if (tried.count < 2 || tried.reach > LONGEST_REACH || falls > fewest_falls ||
            (falls == fewest_falls && tried.count < rounds->count))
            continue;
        fewest_falls = falls;
        *rounds = (qb_rounds){memcpy(rounds->of_detectors, tried.of_detectors,
                                     self->graph->num_detectors * sizeof(uint32_t)),
                              tried.count, tried.reach};
    }
    return QB_OK;
}

/* What a cut just before each detector would meet. The last entries are for a cut at the end. */
typedef struct cuts {
    /* The nearest cuts after it and before it such that no variable crosses both. */
    uint32_t *onward, *backward;
    uint32_t *crossings; /* The variables that cross it. */
} cuts;

static qb_status survey_cuts(const finder *self, cuts *found) {
    const qb_lists checks = self->graph->checks;
    const size_t count = self->count;
    QB_TAKE(self->arena, found->onward, count + 1);
    QB_TAKE(self->arena, found->backward, count + 1);
    QB_TAKE(self->arena, found->crossings, count + 1);
    uint32_t *onward = found->onward, *backward = found->backward;
    for (uint32_t k = 0; k <= count; k++) {
        onward[k] = (uint32_t)qb_min(k + 1, count);
        backward[k] = k - (k != 0);
    }
    for (size_t v = 0; v < self->graph->num_variables; v++) {
        const uint32_t first = checks.items[checks.starts[v]];
        const uint32_t last = checks.items[checks.starts[v + 1] - 1];
        onward[first + 1] = (uint32_t)qb_max(onward[first + 1], last + 1);
        backward[last] = (uint32_t)qb_min(backward[last], first);
        found->crossings[first + 1]++;
        found->crossings[last + 1]--;
    }
    for (size_t k = 1; k <= count; k++) {
        onward[k] = (uint32_t)qb_max(onward[k], onward[k - 1]);
        backward[count - k] = (uint32_t)qb_min(backward[count - k], backward[count - k + 1]);
        found->crossings[k] += found->crossings[k - 1];
    }
    return QB_OK;
}

/* Finds one true boundary between rounds. Of the cuts in a stretch just past the model's start,
 * that is the one with the nearest onward cut and then with the fewest crossings. */
static size_t find_anchor(const cuts *all, size_t count) {
    const uint32_t *onward = all->onward;
    const size_t first = onward[onward[0]], end = onward[first];
    size_t best = first;
    for (size_t cut = first; cut < end && onward[cut] < count; cut++) {
        const size_t length = onward[cut] - cut, shortest = onward[best] - best;
        if (length < shortest || (length == shortest && all->crossings[cut] < all->crossings[best]))
            best = cut;
    }
    return best;
}

/* Cuts the detectors, which are taken to be in order of time, into the shortest runs such that no
 * variable spans more than two. */
static qb_status follow_structure(const finder *self, qb_rounds *rounds) {
    cuts all;
    QB_TRY(survey_cuts(self, &all));
    const size_t anchor = find_anchor(&all, self->count);
    for (size_t start = anchor; start < self->count; start = all.onward[start])
        for (size_t k = start; k < all.onward[start]; k++)
            self->times[k] = (double)start;
    for (size_t end = anchor; end; end = all.backward[end])
        for (size_t k = all.backward[end]; k < end; k++)
            self->times[k] = all.backward[end];
    return rank_times(self, rounds);
}

static qb_status find(finder *self, qb_round_hints hints, qb_rounds *rounds) {
    QB_TAKE(self->arena, self->times, self->count);
    QB_TAKE(self->arena, self->sorted, self->count);
    if (hints.times || hints.round_size)
        return take_hints(self, hints, rounds);
    QB_TRY(follow_coordinates(self, rounds));
    return rounds->count ? QB_OK : follow_structure(self, rounds);
}

qb_status qb_find_rounds(const qb_model *model, qb_round_hints hints, qb_arena *arena,
                         qb_rounds *rounds) {
    const qb_model *graph = qb_graph_of(model);
    *rounds = (qb_rounds){0};
    QB_TAKE(arena, rounds->of_detectors, graph->num_detectors);
    qb_arena scratch = {0};
    finder self = {model, graph, graph->num_detectors - (graph != model), .arena = &scratch};
    const qb_status status = find(&self, hints, rounds);
    qb_arena_free(&scratch);
    return status;
}
