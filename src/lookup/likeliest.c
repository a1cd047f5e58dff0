#include "lookup/likeliest.h"

#include "base/progress.h"

#include <math.h>
#include <string.h>

/* Sets of three are summed only where those of one and two leave two classes this close. */
static const double CLOSE_RATIO = 8;
/* Sums that differ by less than this factor are tied, so that rounding decides nothing. */
static const double TIE_RATIO = 1 + 1e-9;

static const uint32_t NO_DETECTOR = UINT32_MAX;

enum {
    /* Once the model has taken this many probes of the index for sets of one size, which is about
     * a second's work, its remaining variables get only smaller sets. */
    MOST_PROBES = 1 << 27,
    PROBES_PER_SET = 4, /* What it costs to add a set that a probe has found. */
    MOST_CLASSES = 16,
};

typedef struct class_sum {
    double odds;
    uint64_t lightest_weight;
    uint32_t logical_class;
    qb_known_answer lightest;
} class_sum;

typedef struct class_counter {
    const qb_model *model;
    const qb_symptom_index *index;
    qb_lists variables_of;
    double *odds;
    uint32_t *next_alike; /* Chains the variables with the same detectors, from the likeliest. */
    size_t probes[QB_MOST_LOOKED_UP + 1];
    /* For the events at hand. Once these are full, a likelier class replaces the least likely. */
    class_sum sums[MOST_CLASSES];
    size_t num_sums;
} class_counter;

static void add_set(class_counter *self, qb_known_answer set) {
    class_sum own = {1, .lightest = set};
    for (uint32_t k = 0; k < set.count; k++) {
        own.odds *= self->odds[set.variables[k]];
        own.lightest_weight += self->model->weights[set.variables[k]];
        own.logical_class ^= self->model->classes[set.variables[k]];
    }
    for (class_sum *sum = self->sums; sum < self->sums + self->num_sums; sum++) {
        if (sum->logical_class != own.logical_class)
            continue;
        own.odds = sum->odds += own.odds;
        if (own.lightest_weight < sum->lightest_weight)
            *sum = own;
        return;
    }
    if (self->num_sums < MOST_CLASSES) {
        self->sums[self->num_sums++] = own;
        return;
    }
    class_sum *weakest = self->sums;
    for (class_sum *sum = weakest; sum < self->sums + MOST_CLASSES; sum++)
        if (sum->odds < weakest->odds)
            weakest = sum;
    if (own.odds > weakest->odds)
        *weakest = own;
}

static bool flips(const class_counter *self, uint32_t variable, uint32_t detector) {
    const qb_lists checks = self->model->checks;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
        if (checks.items[k] == detector)
            return true;
    return false;
}

/* Any set that causes some events has a variable at each of them, so a search starts at the
 * detector with the fewest variables. Returns that, among `best` and the variable's detectors that
 * `other` does not flip. `best` may be NO_DETECTOR, and `other` QB_NO_VARIABLE. */
static uint32_t quietest_detector(const class_counter *self, uint32_t variable, uint32_t other,
                                  uint32_t best) {
    const qb_lists checks = self->model->checks;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        const uint32_t detector = checks.items[k];
        if ((other == QB_NO_VARIABLE || !flips(self, other, detector)) &&
            (best == NO_DETECTOR || qb_list_length(self->variables_of, detector) <
                                        qb_list_length(self->variables_of, best)))
            best = detector;
    }
    return best;
}

/* A set's first variable flips `anchor`, one of the events. All three of a set may do so, and such
 * a set counts only when its lowest comes first. */
static bool is_counted_here(const class_counter *self, qb_known_answer set, uint32_t anchor) {
    for (uint32_t k = 1; k < set.count; k++)
        if (set.variables[k] <= set.variables[0] && flips(self, set.variables[k], anchor))
            return false;
    return true;
}

/* Completes the set with each variable whose detectors have the hash `rest`. */
static void add_endings(class_counter *self, qb_known_answer set, uint64_t rest, uint32_t anchor) {
    size_t *probes = &self->probes[++set.count];
    if ((*probes)++ > MOST_PROBES)
        return;
    for (uint32_t last = qb_variable_with(self->index, rest); last != QB_NO_VARIABLE;
         last = self->next_alike[last]) {
        set.variables[set.count - 1] = last;
        *probes += PROBES_PER_SET;
        if (is_counted_here(self, set, anchor))
            add_set(self, set);
    }
}

static void add_triples(class_counter *self, uint32_t variable, uint32_t first, uint32_t anchor) {
    const uint64_t *hashes = self->index->hashes;
    const qb_lists near = self->variables_of;
    const uint32_t unexplained = quietest_detector(
        self, first, variable, quietest_detector(self, variable, first, NO_DETECTOR));
    if (unexplained == NO_DETECTOR)
        return;
    for (uint32_t k = near.starts[unexplained]; k < near.starts[unexplained + 1]; k++)
        add_endings(self, (qb_known_answer){{first, near.items[k]}, 2},
                    hashes[variable] ^ hashes[first] ^ hashes[near.items[k]], anchor);
}

/* Adds the sets of `size`, which is 2 or 3, that cause the variable's events. */
static void add_sets(class_counter *self, uint32_t variable, uint32_t size) {
    const uint64_t *hashes = self->index->hashes;
    const qb_lists near = self->variables_of;
    const uint32_t anchor = quietest_detector(self, variable, QB_NO_VARIABLE, NO_DETECTOR);
    const size_t degree = qb_list_length(near, anchor);
    if (self->probes[size] + (size == 2 ? degree : degree * degree) > MOST_PROBES)
        return;
    const class_counter before = *self;
    for (uint32_t k = near.starts[anchor]; k < near.starts[anchor + 1]; k++) {
        const uint32_t first = near.items[k];
        if (size == 2)
            add_endings(self, (qb_known_answer){{first}, 1}, hashes[variable] ^ hashes[first],
                        anchor);
        else
            add_triples(self, variable, first, anchor);
    }
    /* Sums that were cut short would favour the classes that came first. */
    if (self->probes[size] > MOST_PROBES) {
        memcpy(self->sums, before.sums, sizeof self->sums);
        self->num_sums = before.num_sums;
    }
}

/* Returns the likeliest class, or the first of those that tie. `ratio` gets its odds over those of
 * the runner-up. */
static const class_sum *likeliest_class(const class_counter *self, double *ratio) {
    const class_sum *best = self->sums, *end = self->sums + self->num_sums;
    for (const class_sum *sum = best; sum < end; sum++)
        if (sum->odds > TIE_RATIO * best->odds)
            best = sum;
    *ratio = INFINITY;
    for (const class_sum *sum = self->sums; sum < end; sum++)
        if (sum != best && sum->odds > 0)
            *ratio = fmin(*ratio, best->odds / sum->odds);
    return best;
}

static qb_known_answer answer_for(class_counter *self, uint32_t variable) {
    double ratio;
    self->num_sums = 0;
    add_endings(self, (qb_known_answer){0}, self->index->hashes[variable], 0);
    add_sets(self, variable, 2);
    likeliest_class(self, &ratio);
    if (ratio < CLOSE_RATIO)
        add_sets(self, variable, 3);
    qb_known_answer answer = likeliest_class(self, &ratio)->lightest;
    answer.gap = isinf(ratio) ? QB_NO_RIVAL : (u32)lround(log(fmax(ratio, 1)) * QB_WEIGHT_UNITS);
    return answer;
}

static qb_status find(class_counter *self, qb_arena *scratch, qb_known_answer *answers) {
    const qb_model *model = self->model;
    const uint32_t count = (uint32_t)model->num_variables;
    QB_TRY(qb_list_variables_of_detectors(model, scratch, &self->variables_of));
    QB_TAKE(scratch, self->odds, count);
    QB_TAKE(scratch, self->next_alike, count);
    for (uint32_t v = 0; v < count; v++) {
        self->odds[v] = exp(-model->llrs[v]);
        self->next_alike[v] = QB_NO_VARIABLE;
    }
    for (uint32_t v = count; v-- > 0;) {
        const uint32_t likeliest = qb_variable_with(self->index, self->index->hashes[v]);
        if (likeliest != v) {
            self->next_alike[v] = self->next_alike[likeliest];
            self->next_alike[likeliest] = v;
        }
    }
    for (uint32_t v = 0; v < count; v++) {
        QB_TRY(qb_poll_at(v));
        if (qb_variable_with(self->index, self->index->hashes[v]) == v)
            answers[v] = answer_for(self, v);
    }
    return QB_OK;
}

qb_status qb_find_likeliest(const qb_model *model, const qb_symptom_index *index,
                            qb_known_answer *answers) {
    qb_arena scratch = {0};
    const qb_status status = find(&(class_counter){model, index}, &scratch, answers);
    qb_arena_free(&scratch);
    return status;
}
