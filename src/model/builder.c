#include "model/builder.h"

#include "base/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Keeps (1 - p) / p finite, and a weight within 32 bits. */
static const double SMALLEST_PROBABILITY = 1e-300;

typedef struct variable {
    uint32_t first_target, num_targets, num_detectors, hash, likeliest_error;
    double probability, likeliest_probability;
} variable;

struct qb_builder {
    qb_model *model;
    uint32_t errors_added;
    QB_VECTOR(variable) variables, undetectable;
    QB_VECTOR(uint32_t) targets; /* Those of every variable, then those of the open error. */
    size_t open_error;           /* Where the latter start. */

    /* Finds a variable by its targets. A slot holds its index plus one, and at most half do. */
    uint32_t *slots;
    size_t num_slots;
    qb_arena scratch;
};

qb_status qb_builder_add_target(qb_builder *builder, uint32_t target) {
    QB_PUSH(builder->targets, target);
    return QB_OK;
}

static int compare_targets(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Sorts the targets, cancels them in pairs and returns how many are left. */
static uint32_t reduce_targets(uint32_t *targets, size_t count) {
    qsort(targets, count, sizeof *targets, compare_targets);
    uint32_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        if (kept && targets[kept - 1] == targets[k])
            kept--;
        else
            targets[kept++] = targets[k];
    }
    return kept;
}

static void assume_it_happened(qb_model *model, uint32_t error, const uint32_t *targets,
                               uint32_t count) {
    qb_flip_bit(model->error_offset, error);
    for (uint32_t k = 0; k < count; k++)
        qb_flip_bit(targets[k] & QB_OBSERVABLE_TARGET ? model->observable_offset
                                                      : model->detector_offset,
                    targets[k] & ~QB_OBSERVABLE_TARGET);
}

/* The slot of the variable with the same targets, or the empty one where it belongs. */
static uint32_t *find_slot(const qb_builder *builder, const variable *sought) {
    const uint32_t *targets = builder->targets.items;
    for (size_t at = sought->hash;; at++) {
        uint32_t *slot = &builder->slots[at & (builder->num_slots - 1)];
        if (!*slot)
            return slot;
        const variable *known = &builder->variables.items[*slot - 1];
        if (known->hash == sought->hash && known->num_targets == sought->num_targets &&
            memcmp(targets + known->first_target, targets + sought->first_target,
                   sought->num_targets * sizeof *targets) == 0)
            return slot;
    }
}

static void merge(variable *known, const variable *twin) {
    const double p = known->probability, q = twin->probability;
    known->probability = p * (1 - q) + q * (1 - p);
    if (q > known->likeliest_probability) {
        known->likeliest_probability = q;
        known->likeliest_error = twin->likeliest_error;
    }
}

static double log_likelihood_ratio(double probability) {
    if (probability == 0 || probability == 1)
        return probability == 0 ? INFINITY : -INFINITY;
    const double p = fmax(probability, SMALLEST_PROBABILITY);
    return log((1 - p) / p);
}

qb_status qb_builder_end_error(qb_builder *builder, double probability) {
    const uint32_t error = builder->errors_added++;
    uint32_t *targets = builder->targets.items + builder->open_error;
    const uint32_t count = reduce_targets(targets, builder->targets.count - builder->open_error);
    builder->targets.count = builder->open_error;

    builder->model->error_llrs[error] = log_likelihood_ratio(probability);
    if (probability > 0.5) {
        assume_it_happened(builder->model, error, targets, count);
        probability = 1 - probability;
    }
    variable added = {.first_target = (uint32_t)builder->open_error,
                      .num_targets = count,
                      .likeliest_error = error,
                      .probability = probability,
                      .likeliest_probability = probability};
    for (uint32_t k = 0; k < count; k++) {
        added.num_detectors += !(targets[k] & QB_OBSERVABLE_TARGET);
        added.hash = (uint32_t)qb_random_at(added.hash, targets[k]);
    }
    if (probability == 0 || count == 0)
        return QB_OK;
    if (added.num_detectors == 0) {
        QB_PUSH(builder->undetectable, added);
        builder->open_error = builder->targets.count += count;
        return QB_OK;
    }
    QB_REQUIRE(added.num_detectors <= QB_MAX_ERROR_DEGREE, QB_ERROR_LIMIT,
               "error %u flips %u detectors, but the limit is %d", error, added.num_detectors,
               QB_MAX_ERROR_DEGREE);

    uint32_t *slot = find_slot(builder, &added);
    if (*slot) {
        merge(&builder->variables.items[*slot - 1], &added);
        return QB_OK;
    }
    QB_PUSH(builder->variables, added);
    *slot = (uint32_t)builder->variables.count;
    builder->open_error = builder->targets.count += count;
    builder->model->num_edges += added.num_detectors;
    return QB_OK;
}

static qb_status take_lists(qb_model *model, qb_lists *lists, size_t count, size_t items) {
    QB_TAKE(&model->arena, lists->starts, count + 1);
    QB_TAKE(&model->arena, lists->items, items);
    return QB_OK;
}

static uint32_t class_of(const qb_model *model, size_t v) {
    if (!model->num_observables)
        return (uint32_t)qb_random_at(0, v);
    uint32_t bits = 0;
    for (uint32_t k = model->observables.starts[v]; k < model->observables.starts[v + 1]; k++) {
        const uint32_t observable = model->observables.items[k];
        bits ^=
            observable < QB_CLASS_BITS ? 1U << observable : (uint32_t)qb_random_at(0, observable);
    }
    return bits;
}

static qb_status store_variables(const qb_builder *builder) {
    qb_model *model = builder->model;
    const size_t variables = model->num_variables = builder->variables.count;
    const size_t count = variables + (model->num_undetectable = builder->undetectable.count);
    QB_TRY(take_lists(model, &model->checks, count, model->num_edges));
    QB_TRY(take_lists(model, &model->observables, count, builder->open_error - model->num_edges));
    QB_TAKE(&model->arena, model->llrs, count);
    QB_TAKE(&model->arena, model->weights, count);
    QB_TAKE(&model->arena, model->classes, count);
    QB_TAKE(&model->arena, model->likeliest_errors, count);
    uint32_t edges = 0, flips = 0;
    for (size_t v = 0; v < count; v++) {
        const variable *from = v < variables ? &builder->variables.items[v]
                                             : &builder->undetectable.items[v - variables];
        const uint32_t *targets = builder->targets.items + from->first_target;
        for (uint32_t k = 0; k < from->num_detectors; k++)
            model->checks.items[edges++] = targets[k];
        for (uint32_t k = from->num_detectors; k < from->num_targets; k++)
            model->observables.items[flips++] = targets[k] & ~QB_OBSERVABLE_TARGET;
        model->checks.starts[v + 1] = edges;
        model->observables.starts[v + 1] = flips;
        /* Rounding can take a merged probability a hair past 1/2. */
        model->llrs[v] = log_likelihood_ratio(fmin(from->probability, 0.5));
        model->weights[v] = (uint32_t)lround(model->llrs[v] * QB_WEIGHT_UNITS);
        model->classes[v] = class_of(model, v);
        model->likeliest_errors[v] = from->likeliest_error;
    }
    return QB_OK;
}

static qb_status check_limit(uint64_t count, uint64_t limit, const char *what) {
    QB_REQUIRE(count != UINT64_MAX, QB_ERROR_LIMIT,
               "the model has 2^64 or more %s, but the limit is %llu", what,
               (unsigned long long)limit);
    QB_REQUIRE(count <= limit, QB_ERROR_LIMIT, "the model has %llu %s, but the limit is %llu",
               (unsigned long long)count, what, (unsigned long long)limit);
    return QB_OK;
}

static qb_status begin(qb_builder *builder, qb_model_size size) {
    QB_TRY(check_limit(size.errors, QB_MAX_ERRORS, "errors"));
    QB_TRY(check_limit(size.detectors, QB_MAX_DETECTORS, "detectors"));
    QB_TRY(check_limit(size.observables, QB_MAX_OBSERVABLES, "observables"));
    QB_TRY(check_limit(size.targets, QB_MAX_TARGETS, "targets over all its errors"));

    QB_NEW(builder->model);
    qb_model *model = builder->model;
    atomic_init(&model->references, 1);
    model->num_detectors = size.detectors;
    model->num_observables = size.observables;
    model->num_errors = size.errors;
    QB_TAKE(&model->arena, model->error_offset, qb_bytes_for(size.errors));
    QB_TAKE(&model->arena, model->detector_offset, qb_bytes_for(size.detectors));
    QB_TAKE(&model->arena, model->observable_offset, qb_bytes_for(size.observables));
    QB_TAKE(&model->arena, model->error_llrs, size.errors);

    for (builder->num_slots = 2; builder->num_slots < 2 * size.errors;)
        builder->num_slots *= 2;
    QB_TAKE(&builder->scratch, builder->slots, builder->num_slots);
    QB_RESERVE(builder->targets, 1);
    return QB_OK;
}

static qb_status build(qb_builder *builder, qb_model_size size, qb_error_source add_errors,
                       const void *source) {
    QB_TRY(begin(builder, size));
    QB_TRY(add_errors(source, builder));
    QB_TRY(store_variables(builder));
    return qb_list_by_key(builder->model->checks.items, builder->model->num_edges,
                          builder->model->num_detectors, &builder->model->arena,
                          &builder->model->check_edges);
}

qb_status qb_build_model(qb_model_size size, qb_error_source add_errors, const void *source,
                         qb_model **model) {
    qb_builder builder = {0};
    const qb_status status = build(&builder, size, add_errors, source);
    free(builder.variables.items);
    free(builder.undetectable.items);
    free(builder.targets.items);
    qb_arena_free(&builder.scratch);
    if (status == QB_OK)
        *model = builder.model;
    else
        qb_model_free(builder.model);
    return status;
}
