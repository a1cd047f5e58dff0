#include "window/windows.h"

#include "compose/float_priors.h"
#include "device/operation.h"
#include "stage/prior_rows.h"
#include "window/window_events_operation.h"
#include "window/window_priors_operation.h"

QB_DEFINE_OPERATION(WINDOW_EVENTS, window_events, .takes_any_input = true);
QB_DEFINE_OPERATION(WINDOW_PRIORS, window_priors, .takes_any_input = false);
QB_DEFINE_OPERATION(COMMIT, commit, .takes_any_input = false);

enum { ITEMS_AT_ONCE = 1 << 20, SHOTS_AT_ONCE = 1 << 12 };

qb_window qb_window_at(const qb_window_plan *plan, size_t number, size_t length) {
    const size_t first = number * plan->commit, last_rounds = qb_last_window_rounds(plan);
    if (first + last_rounds < length)
        return (qb_window){first, plan->window, plan->commit, length};
    return (qb_window){length - last_rounds, last_rounds, last_rounds, length};
}

static qb_status make_kind(qb_windows *self, qb_window window, qb_arena *arena) {
    qb_window_kind *kind;
    QB_TAKE(arena, kind, 1);
    QB_TRY(qb_window_kind_init(kind, &self->plan->timeline, window, arena));
    QB_TRY(self->make_stage(self->context, kind->model, arena, &kind->stage));
    QB_TRY(qb_device_share(self->device, "a window's tables", &kind->tables));
    kind->next = self->kinds;
    self->kinds = kind;
    return QB_OK;
}

qb_status qb_kind_of_window(qb_windows *self, qb_window window, const qb_window_kind **kind) {
    const uint64_t signature = qb_window_signature(&self->plan->timeline, window);
    for (*kind = self->kinds; *kind; *kind = (*kind)->next)
        if ((*kind)->signature == signature)
            return QB_OK;
    qb_arena *own;
    QB_TRY(qb_arena_nest(self->arena, &own));
    const qb_status status = make_kind(self, window, own);
    if (status != QB_OK)
        qb_arena_free(own);
    QB_REQUIRE(status == QB_OK, status, "the window of rounds %zu to %zu: %s", window.first,
               window.first + window.rounds - 1, qb_last_error());
    *kind = self->kinds;
    return QB_OK;
}

static qb_status gather_priors(const qb_window_step *step, const qb_batch *batch, qb_batch *part) {
    const qb_stage *stage = step->kind->stage;
    const size_t variables = stage->model->num_variables;
    part->prior_layout = qb_prior_layout_for(variables, stage->precision);
    QB_TRY(qb_batch_take_priors(part));
    const qb_operation_call call = {
        &WINDOW_PRIORS,
        batch->num_shots * (QB_PRIORS_LLRS + variables),
        &(qb_window_priors_numbers){batch->prior_layout.words, part->prior_layout.words,
                                    step->place.first_variable},
        {step->kind->tables, batch->priors, part->priors, [QB_BUFFER_EXTRA] = step->order},
        .grain = ITEMS_AT_ONCE};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &call));
    return qb_complete_float_priors(part, stage);
}

qb_status qb_decode_window(const qb_window_step *step, const qb_batch *batch, qb_batch *part) {
    qb_stage *stage = step->kind->stage;
    *part = (qb_batch){batch->queue, batch->space, batch->num_shots,
                       .layout = qb_stage_layout(stage, true, batch->layout.posteriors_at)};
    QB_TRY(qb_batch_take_arrays(part, stage->model));
    const qb_operation_call cutting = {
        &WINDOW_EVENTS,
        part->events.bytes,
        &(qb_window_events_numbers){step->place, (u32)stage->model->num_detectors},
        {[QB_BUFFER_INPUT] = step->states, [QB_BUFFER_OUTPUT] = part->events},
        .grain = ITEMS_AT_ONCE};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &cutting));
    if (batch->priors.bytes)
        QB_TRY(gather_priors(step, batch, part));
    QB_TRY(qb_stage_decode(stage, part));
    const qb_operation_call committing = {
        &COMMIT,
        batch->num_shots,
        &(qb_commit_numbers){step->place, batch->layout, part->layout, part->prior_layout.words},
        {step->kind->tables, part->records, batch->records, step->states, step->order,
         part->priors},
        .variant = (batch->layout.variables_at != 0) + 2 * (step->place.recent_at != 0) +
                   4 * (batch->priors.bytes != 0),
        .grain = SHOTS_AT_ONCE};
    return qb_run_operation(batch->queue, batch->space, &committing);
}
