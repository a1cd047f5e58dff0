#include "model/builder.h"

#include "base/bits.h"
#include "base/progress.h"
#include "model/compact.h"
#include "model/llr.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t NO_ROW = UINT32_MAX;

/* A set of detectors and observables, with the merged probability of the errors seen so far that
 * flip exactly that set. */
typedef struct symptom {
    uint32_t first_target, num_targets; /* Its part of the builder's targets, detectors first. */
    uint32_t num_detectors, hash;
    uint32_t row; /* Its first row in the model's symptom table, or NO_ROW until it has one. */
    uint32_t likeliest_error;
    double probability, likeliest_probability;
} symptom;

struct qb_builder {
    /* Until store_symptoms, the model's error_symptoms hold indices into `symptoms`, not rows. */
    qb_model *model;
    uint32_t errors_added;
    bool keeps_impossible_errors;
    QB_VECTOR(qb_heralded_error) heralded;
    QB_VECTOR(symptom) symptoms;     /* Each distinct symptom, in order of first appearance. */
    QB_VECTOR(symptom) undetectable; /* A copy of its symptom for each undetectable error. */
    QB_VECTOR(uint32_t) targets;     /* Those of each symptom, then of the error being added. */
    size_t open_error;               /* Where the targets of the error being added start. */

    /* A hash table that finds a symptom by its targets, and is at most half full. A slot holds the
     * symptom's index plus one, or 0 if it is empty. */
    uint32_t *slots;
    size_t num_slots;
    qb_arena scratch;
};

qb_status qb_builder_add_target(qb_builder *builder, uint32_t target) {
    QB_PUSH(builder->targets, target);
    return QB_OK;
}

/* Sorts an error's targets and removes equal ones in pairs, because two flips cancel. Returns how
 * many are left. */
static uint32_t reduce_targets(uint32_t *targets, size_t count) {
    qsort(targets, count, sizeof *targets, qb_compare_u32);
    uint32_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        if (kept && targets[kept - 1] == targets[k])
            kept--;
        else
            targets[kept++] = targets[k];
    }
    return kept;
}

/* The slot of the symptom with the same targets, or else the empty slot where it belongs. */
static uint32_t *find_slot(const qb_builder *builder, const symptom *sought) {
    const uint32_t *targets = builder->targets.items;
    for (size_t at = sought->hash;; at++) {
        uint32_t *slot = &builder->slots[at & (builder->num_slots - 1)];
        if (!*slot)
            return slot;
        const symptom *known = &builder->symptoms.items[*slot - 1];
        if (known->hash == sought->hash && known->num_targets == sought->num_targets &&
            memcmp(targets + known->first_target, targets + sought->first_target,
                   sought->num_targets * sizeof *targets) == 0)
            return slot;
    }
}

/* Finds the symptom of the error being added. Its targets are kept only if the symptom is new. */
static qb_status find_or_add_symptom(qb_builder *builder, uint32_t *index) {
    uint32_t *targets = builder->targets.items + builder->open_error;
    symptom sought = {.first_target = (uint32_t)builder->open_error,
                      .num_targets =
                          reduce_targets(targets, builder->targets.count - builder->open_error),
                      .row = NO_ROW};
    for (uint32_t k = 0; k < sought.num_targets; k++) {
        sought.num_detectors += !(targets[k] & QB_OBSERVABLE_TARGET);
        sought.hash = (uint32_t)qb_random_at(sought.hash, targets[k]);
    }
    uint32_t *slot = find_slot(builder, &sought);
    if (!*slot) {
        QB_PUSH(builder->symptoms, sought);
        *slot = (uint32_t)builder->symptoms.count;
        builder->open_error += sought.num_targets;
    }
    builder->targets.count = builder->open_error;
    *index = *slot - 1;
    return QB_OK;
}

/* Records that an error with p > 1/2 is assumed to have happened. */
static void add_to_offsets(const qb_builder *builder, uint32_t error, const symptom *flipped) {
    qb_model *model = builder->model;
    const uint32_t *targets = builder->targets.items + flipped->first_target;
    qb_flip_bit(model->error_offset, error);
    for (uint32_t k = 0; k < flipped->num_targets; k++)
        qb_flip_bit(k < flipped->num_detectors ? model->detector_offset : model->observable_offset,
                    targets[k] & ~QB_OBSERVABLE_TARGET);
}

static void merge_error(symptom *into, uint32_t error, double probability) {
    const double q = probability;
    into->probability = qb_merged_probability(into->probability, q);
    if (q > into->likeliest_probability) {
        into->likeliest_probability = q;
        into->likeliest_error = error;
    }
}

static qb_status make_variable(qb_model *model, symptom *flipped, uint32_t error) {
    QB_REQUIRE(flipped->num_detectors <= QB_MAX_ERROR_DEGREE, QB_ERROR_LIMIT,
               "error %u flips %u detectors, but the limit is %d", error, flipped->num_detectors,
               QB_MAX_ERROR_DEGREE);
    flipped->row = (uint32_t)model->num_variables++;
    flipped->likeliest_error = error;
    model->num_edges += flipped->num_detectors;
    return QB_OK;
}

qb_status qb_builder_end_error(qb_builder *builder, double probability) {
    qb_model *model = builder->model;
    const uint32_t error = builder->errors_added++;
    QB_TRY(qb_poll_at(error));
    model->error_probabilities[error] = probability;
    model->error_llrs[error] = qb_error_llr(probability);
    QB_TRY(find_or_add_symptom(builder, &model->error_symptoms[error]));
    symptom *flipped = &builder->symptoms.items[model->error_symptoms[error]];

    if (probability > 0.5) {
        add_to_offsets(builder, error, flipped);
        probability = 1 - probability;
    }
    const bool is_kept = builder->keeps_impossible_errors && flipped->num_detectors;
    if ((probability == 0 && !is_kept) || flipped->num_targets == 0)
        return QB_OK;
    if (flipped->num_detectors == 0) {
        symptom unmerged = *flipped;
        merge_error(&unmerged, error, probability);
        QB_PUSH(builder->undetectable, unmerged);
        return QB_OK;
    }
    if (flipped->row == NO_ROW)
        QB_TRY(make_variable(model, flipped, error));
    merge_error(flipped, error, probability);
    return QB_OK;
}

qb_status qb_builder_end_heralded_error(qb_builder *builder, double probability, double prior) {
    uint32_t *targets = builder->targets.items + builder->open_error;
    QB_PUSH(builder->heralded,
            (qb_heralded_error){builder->errors_added, targets[0], probability, prior});
    targets[0] = builder->targets.items[--builder->targets.count];
    return qb_builder_end_error(builder, 0);
}

static int compare_heralded(const void *a, const void *b) {
    const qb_heralded_error *left = a, *right = b;
    const int order = qb_compare_u32(&left->herald, &right->herald);
    return order ? order : qb_compare_u32(&left->error, &right->error);
}

static qb_status store_heralded(const qb_builder *builder) {
    qb_model *model = builder->model;
    const size_t count = model->num_heralded = builder->heralded.count;
    if (!count)
        return QB_OK;
    QB_TAKE(&model->arena, model->heralded, count);
    qb_heralded_error *cases =
        memcpy(model->heralded, builder->heralded.items, count * sizeof *cases);
    qsort(cases, count, sizeof *cases, compare_heralded);
    double total = 0;
    for (size_t k = 0; k < count; k++) {
        total = cases[k].probability + (k && cases[k - 1].herald == cases[k].herald ? total : 0);
        /* Stim lets a circuit's rounded probabilities add up to slightly more than 1. */
        QB_REQUIRE(total <= 1 + 1e-6, QB_ERROR_INVALID,
                   "the cases of the herald D%u are disjoint, but their probabilities add up to "
                   "more than 1",
                   cases[k].herald);
    }
    return QB_OK;
}

/* Gives rows, after the variables', to the undetectable errors and then to all other symptoms. */
static void assign_remaining_rows(qb_builder *builder) {
    qb_model *model = builder->model;
    uint32_t row = (uint32_t)model->num_variables;
    for (size_t k = 0; k < builder->undetectable.count; k++, row++) {
        symptom *copy = &builder->undetectable.items[k];
        symptom *original = &builder->symptoms.items[model->error_symptoms[copy->likeliest_error]];
        copy->row = row;
        if (original->row == NO_ROW)
            original->row = row;
    }
    for (size_t k = 0; k < builder->symptoms.count; k++)
        if (builder->symptoms.items[k].row == NO_ROW)
            builder->symptoms.items[k].row = row++;
    model->num_undetectable = builder->undetectable.count;
    model->num_symptoms = row;
}

/* Fills `checks` and `observables` from the symptom of each row. */
static qb_status store_targets(const qb_builder *builder, const symptom *const *rows) {
    qb_model *model = builder->model;
    qb_lists *checks = &model->checks, *observables = &model->observables;
    const size_t count = model->num_symptoms;
    QB_TAKE(&model->arena, checks->starts, count + 1);
    QB_TAKE(&model->arena, observables->starts, count + 1);
    for (size_t row = 0; row < count; row++) {
        QB_TRY(qb_poll_at(row));
        checks->starts[row + 1] = checks->starts[row] + rows[row]->num_detectors;
        observables->starts[row + 1] =
            observables->starts[row] + rows[row]->num_targets - rows[row]->num_detectors;
    }
    QB_TAKE(&model->arena, checks->items, checks->starts[count]);
    QB_TAKE(&model->arena, observables->items, observables->starts[count]);
    for (size_t row = 0; row < count; row++) {
        QB_TRY(qb_poll_at(row));
        const uint32_t *target = builder->targets.items + rows[row]->first_target;
        for (uint32_t k = checks->starts[row]; k < checks->starts[row + 1]; k++)
            checks->items[k] = *target++;
        for (uint32_t k = observables->starts[row]; k < observables->starts[row + 1]; k++)
            observables->items[k] = *target++ & ~QB_OBSERVABLE_TARGET;
    }
    return QB_OK;
}

/* model.h describes the classes. */
static uint32_t class_of(const qb_model *model, size_t row) {
    if (!model->num_observables)
        return (uint32_t)qb_random_at(0, row);
    uint32_t bits = 0;
    for (uint32_t k = model->observables.starts[row]; k < model->observables.starts[row + 1]; k++) {
        const uint32_t observable = model->observables.items[k];
        bits ^=
            observable < QB_CLASS_BITS ? 1U << observable : (uint32_t)qb_random_at(0, observable);
    }
    return bits;
}

/* Fills the arrays that have an entry for each variable and each undetectable error. */
static qb_status store_likelihoods(qb_model *model, const symptom *const *rows) {
    const size_t count = model->num_variables + model->num_undetectable;
    QB_TAKE(&model->arena, model->llrs, count);
    QB_TAKE(&model->arena, model->weights, count);
    QB_TAKE(&model->arena, model->classes, count);
    QB_TAKE(&model->arena, model->likeliest_errors, count);
    for (size_t row = 0; row < count; row++) {
        QB_TRY(qb_poll_at(row));
        model->llrs[row] = log(qb_odds_against(rows[row]->probability));
        model->weights[row] = qb_weight_of(qb_quantize(model->llrs[row]));
        model->classes[row] = class_of(model, row);
        model->likeliest_errors[row] = rows[row]->likeliest_error;
    }
    return QB_OK;
}

/* Builds the model's symptom table, once every error has been added. */
static qb_status store_symptoms(qb_builder *builder) {
    qb_model *model = builder->model;
    assign_remaining_rows(builder);
    for (size_t error = 0; error < model->num_errors; error++) {
        QB_TRY(qb_poll_at(error));
        model->error_symptoms[error] = builder->symptoms.items[model->error_symptoms[error]].row;
    }

    /* The hash table has done its work, so its memory goes back before the model's is taken. */
    qb_arena_free(&builder->scratch);
    const symptom **rows;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers.
    QB_TAKE(&builder->scratch, rows, model->num_symptoms);
    for (size_t k = 0; k < builder->symptoms.count; k++)
        rows[builder->symptoms.items[k].row] = &builder->symptoms.items[k];
    /* The copies go in last, because they and not their originals hold the probabilities. */
    for (size_t k = 0; k < builder->undetectable.count; k++)
        rows[builder->undetectable.items[k].row] = &builder->undetectable.items[k];
    QB_TRY(store_targets(builder, rows));
    return store_likelihoods(model, rows);
}

static qb_status check_limit(uint64_t count, uint64_t limit, const char *what) {
    QB_REQUIRE(count != UINT64_MAX, QB_ERROR_LIMIT,
               "the model has 2^64 or more %s, but the limit is %llu", what,
               (unsigned long long)limit);
    QB_REQUIRE(count <= limit, QB_ERROR_LIMIT, "the model has %llu %s, but the limit is %llu",
               (unsigned long long)count, what, (unsigned long long)limit);
    return QB_OK;
}

static qb_status start_model(qb_builder *builder, qb_model_size size) {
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
    QB_TAKE(&model->arena, model->error_probabilities, size.errors);
    QB_TAKE(&model->arena, model->error_llrs, size.errors);
    QB_TAKE(&model->arena, model->error_symptoms, size.errors);

    for (builder->num_slots = 2; builder->num_slots < 2 * size.errors;)
        builder->num_slots *= 2;
    QB_TAKE(&builder->scratch, builder->slots, builder->num_slots);
    QB_RESERVE(builder->targets, 1);
    return QB_OK;
}

static qb_status build(qb_builder *builder, qb_model_size size, qb_error_source add_errors,
                       const void *source) {
    QB_TRY(start_model(builder, size));
    QB_TRY(add_errors(source, builder));
    QB_TRY(store_symptoms(builder));
    QB_TRY(store_heralded(builder));
    return qb_index_detectors(builder->model);
}

qb_status qb_build_model(qb_model_size size, qb_error_source add_errors, const void *source,
                         qb_model **model) {
    qb_builder builder = {.keeps_impossible_errors = size.keeps_impossible_errors};
    const qb_status status = build(&builder, size, add_errors, source);
    free(builder.symptoms.items);
    free(builder.undetectable.items);
    free(builder.targets.items);
    free(builder.heralded.items);
    qb_arena_free(&builder.scratch);
    if (status == QB_OK)
        *model = builder.model;
    else
        qb_model_free(builder.model);
    return status;
}
