#include "window/kind.h"

#include "model/builder.h"
#include "model/compact.h"
#include "model/llr.h"
#include "stage/soft_steps.h"

#include <math.h>

/* The builder only needs to see that an error is possible. set_priors then gives the true priors.
 */
static const double ANY_PROBABILITY = 0.25;

typedef struct cutter {
    const qb_timeline *timeline;
    qb_window window;
    uint32_t
        *starts; /* The window's number for each of its rounds' first detector, then their total. */
    size_t num_errors, num_committed;
    uint32_t *llrs, *in_order; /* Each error's quantized LLR, and its own number. */
} cutter;

static size_t round_at(const qb_timeline *timeline, qb_window window, size_t index) {
    return qb_like_round(timeline, window.first + index, window.length);
}

uint64_t qb_window_signature(const qb_timeline *timeline, qb_window window) {
    uint64_t signature = window.committed;
    for (size_t k = 0; k < window.rounds; k++)
        signature = qb_random_at(signature, timeline->signatures[round_at(timeline, window, k)]);
    return signature;
}

/* Only committed variables keep their observables. Solutions then count as agreeing even if they
 * differ at the window's open end, where the next window decides anew. */
static qb_status add_error(const cutter *self, size_t index, uint32_t variable,
                           qb_builder *builder) {
    const qb_timeline *timeline = self->timeline;
    const qb_lists checks = timeline->graph->checks, observables = timeline->graph->observables;
    const size_t round = round_at(timeline, self->window, index);
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        const size_t own = index + timeline->rounds.of_detectors[checks.items[k]] - round;
        if (own < self->window.rounds)
            QB_TRY(qb_builder_add_target(builder,
                                         self->starts[own] + timeline->places[checks.items[k]]));
    }
    for (uint32_t k = observables.starts[variable];
         index < self->window.committed && k < observables.starts[variable + 1]; k++)
        QB_TRY(qb_builder_add_target(builder, observables.items[k] | QB_OBSERVABLE_TARGET));
    return qb_builder_end_error(builder, ANY_PROBABILITY);
}

static qb_status add_errors(const void *source, qb_builder *builder) {
    const cutter *self = source;
    const qb_lists variables = self->timeline->variables;
    for (uint32_t index = 0, error = 0; index < self->window.rounds; index++) {
        const size_t round = round_at(self->timeline, self->window, index);
        for (uint32_t k = variables.starts[round]; k < variables.starts[round + 1]; k++, error++) {
            QB_TRY(add_error(self, index, variables.items[k], builder));
            self->llrs[error] = qb_quantize(self->timeline->graph->llrs[variables.items[k]]);
            self->in_order[error] = error;
        }
    }
    return QB_OK;
}

static qb_status measure(cutter *self, qb_arena *scratch) {
    QB_TAKE(scratch, self->starts, self->window.rounds + 1);
    for (size_t index = 0; index < self->window.rounds; index++) {
        const size_t round = round_at(self->timeline, self->window, index);
        self->starts[index + 1] =
            self->starts[index] + qb_list_length(self->timeline->detectors, round);
        self->num_errors += qb_list_length(self->timeline->variables, round);
        if (index < self->window.committed)
            self->num_committed = self->num_errors;
    }
    QB_TAKE(scratch, self->llrs, self->num_errors);
    QB_TAKE(scratch, self->in_order, self->num_errors);
    return QB_OK;
}

/* Appends words to the tables, or only counts them if there is no memory yet. Returns the place. */
static u32 append(qb_array *tables, const u32 *words, size_t count) {
    const size_t place = tables->bytes / sizeof(u32);
    if (tables->host)
        memcpy((u32 *)tables->host + place, words, count * sizeof(u32));
    tables->bytes += count * sizeof(u32);
    return (u32)place;
}

static void append_tables(qb_window_kind *kind, size_t committed, qb_lists members) {
    const qb_model *model = kind->model;
    qb_array *tables = &kind->tables;
    qb_kind_tables head = {(u32)model->num_variables, (u32)committed};
    u32 soft_steps[QB_SOFT_STEPS + 1];
    qb_fill_soft_steps(soft_steps);
    tables->bytes = sizeof head;
    head.check_starts_at = append(tables, model->checks.starts, committed + 1);
    head.checks_at = append(tables, model->checks.items, model->checks.starts[committed]);
    head.observable_starts_at = append(tables, model->observables.starts, committed + 1);
    head.observables_at =
        append(tables, model->observables.items, model->observables.starts[committed]);
    head.weights_at = append(tables, model->weights, committed);
    head.member_starts_at = append(tables, members.starts, model->num_variables + 1);
    head.members_at = append(tables, members.items, model->num_errors);
    head.soft_steps_at = append(tables, soft_steps, QB_COUNT_OF(soft_steps));
    if (tables->host)
        memcpy(tables->host, &head, sizeof head);
}

/* The rule is that of shots with their own priors, so that those get the same bits as a model. */
static void set_priors(const cutter *self, const qb_window_kind *kind) {
    const qb_kind_tables *tables = kind->tables.host;
    u32 *weights = (u32 *)kind->tables.host + tables->weights_at;
    for (u32 v = 0; v < tables->num_variables; v++) {
        const u32 llr = qb_window_llr(tables, v, self->llrs, self->in_order);
        kind->model->llrs[v] = ldexp(llr, -QB_QUANTIZED_BITS);
        kind->model->weights[v] = qb_weight_of(llr);
    }
    memcpy(weights, kind->model->weights, tables->num_committed * sizeof *weights);
}

static qb_status cut(cutter *self, qb_window_kind *kind, qb_arena *arena, qb_arena *scratch) {
    qb_model **holder;
    qb_lists members;
    u32 *words;
    QB_TRY(measure(self, scratch));
    const qb_model_size size = {self->starts[self->window.rounds],
                                self->timeline->graph->num_observables, self->num_errors};
    QB_TRY(qb_model_holder(arena, &holder));
    QB_TRY(qb_build_model(size, add_errors, self, holder));
    kind->model = *holder;
    QB_TRY(qb_list_by_key(kind->model->error_symptoms, self->num_errors, kind->model->num_variables,
                          scratch, &members));
    append_tables(kind, self->num_committed, members);
    QB_TAKE(arena, words, kind->tables.bytes / sizeof(u32));
    kind->tables.host = words;
    append_tables(kind, self->num_committed, members);
    set_priors(self, kind);
    ((qb_model *)qb_graph_of(kind->model))->has_loose_observables =
        self->window.committed < self->window.rounds;
    return QB_OK;
}

qb_status qb_window_kind_init(qb_window_kind *kind, const qb_timeline *timeline, qb_window window,
                              qb_arena *arena) {
    qb_arena scratch = {0};
    *kind = (qb_window_kind){.signature = qb_window_signature(timeline, window)};
    const qb_status status = cut(&(cutter){timeline, window}, kind, arena, &scratch);
    qb_arena_free(&scratch);
    return status;
}
