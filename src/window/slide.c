#include "window/slide.h"

#include "correlated/home.h"
#include "device/operation.h"
#include "stage/fields.h"
#include "stage/prior_rows.h"
#include "window/line_up_operation.h"

#include <math.h>

QB_DEFINE_OPERATION(LINE_UP, line_up, .takes_any_input = true);

enum {
    WORDS_AT_ONCE = 1 << 16,
    /* Each window ends with its slowest shots running on their own. So a device's batches need as
     * many shots as those of a short model, however long each shot is. */
    SHARE_OF_DEVICE_MEMORY = 64,
    MOST_DEVICE_BYTES = 1 << 30,
    LEAST_EVEN_SHARE = 4096,
};

typedef struct slide {
    qb_stage stage;
    qb_windows *windows;
    qb_array detectors, variables; /* The timeline's, for line_up and for the windows' steps. */
    u32 residual_words, first_recent;
} slide;

static u32 state_words(const slide *self, bool weighs) {
    const u32 recent = (u32)self->stage.model->num_variables - self->first_recent;
    return self->residual_words + (weighs ? qb_words_for(recent) : 0);
}

/* A variable gets its posterior from the last window that commits it. */
static void keep_posteriors(const slide *self, const qb_window_step *step, const qb_batch *part,
                            const qb_batch *batch) {
    const qb_precision from = step->kind->stage->precision, to = self->stage.precision;
    const u32 *variables = (const u32 *)self->variables.host + step->place.first_variable;
    const u32 count = ((const qb_kind_tables *)step->kind->tables.host)->num_committed;
    for (size_t shot = 0; shot < batch->num_shots; shot++) {
        const u32 *own = qb_batch_record(part, shot) + part->layout.posteriors_at;
        const u32 *priors = qb_batch_priors(batch, shot);
        const double unit =
            priors ? ldexp(1, (int)priors[QB_PRIORS_STEP_BITS]) : self->stage.steps_per_unit;
        for (u32 v = 0; v < count; v++) {
            double steps = qb_record_posterior(own, from, v);
            /* Preset auto decodes a window without cycles in floating point. */
            if (to == QB_FIXED && from != QB_FIXED)
                steps = fmax(-QB_FIXED_POSTERIOR_LIMIT,
                             fmin(ceil(steps * unit), QB_FIXED_POSTERIOR_LIMIT));
            qb_set_posterior(qb_batch_record(batch, shot) + batch->layout.posteriors_at, to,
                             variables[v], steps);
        }
    }
}

static qb_status start_states(const slide *self, const qb_batch *batch, qb_window_step *step) {
    const bool weighs = !batch->needs_prediction_only;
    const u32 words = state_words(self, weighs);
    *step = (qb_window_step){.order = self->variables,
                             .place = {words, ~0U, .recent_at = weighs ? self->residual_words : 0,
                                       .first_recent = weighs ? self->first_recent : 0}};
    QB_TRY(qb_queue_take(batch->queue, batch->space, batch->num_shots * words * sizeof(u32),
                         &step->states));
    QB_TRY(qb_queue_zero(batch->queue, batch->space, batch->records));
    const qb_operation_call call = {
        &LINE_UP,
        batch->num_shots * words,
        &(qb_line_up_numbers){(u32)self->stage.model->num_detectors, words},
        {self->detectors, batch->events, step->states},
        .grain = WORDS_AT_ONCE};
    return qb_run_operation(batch->queue, batch->space, &call);
}

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const slide *self = (slide *)stage;
    const qb_timeline *timeline = &self->windows->plan->timeline;
    const size_t length = timeline->rounds.count;
    qb_window_step step;
    QB_TRY(start_states(self, batch, &step));
    const qb_queue_mark mark = batch->queue->mark;
    for (size_t number = 0, shots_counted = 0;; number++, batch->queue->mark = mark) {
        const qb_window window = qb_window_at(self->windows->plan, number, length);
        const qb_window_kind *former = step.kind;
        QB_TRY(qb_poll());
        QB_TRY(qb_kind_of_window(self->windows, window, &step.kind));
        if (batch->queue->rehearses && step.kind == former)
            continue;
        step.place.first_detector = timeline->detectors.starts[window.first];
        step.place.first_variable = timeline->variables.starts[window.first];
        step.place.is_first = number == 0;
        qb_batch part;
        QB_TRY(qb_decode_window(&step, batch, &part));
        if (batch->layout.posteriors_at)
            keep_posteriors(self, &step, &part, batch);
        /* All shots end together, so progress counts their rounds, in units of a shot. */
        const size_t shots_done = batch->num_shots * (window.first + window.committed) / length;
        if (batch->counts_progress)
            qb_progress_add_shots(shots_done - shots_counted);
        shots_counted = shots_done;
        if (qb_is_last_window(window))
            return QB_OK;
    }
}

/* Makes every kind of window, and keeps batches small enough for each. */
static qb_status make_kinds(slide *self, bool has_shot_priors) {
    const qb_window_plan *plan = self->windows->plan;
    qb_stage *stage = &self->stage;
    stage->scratch_bytes_per_shot = sizeof(u32) * state_words(self, true);
    for (size_t number = 0;; number++) {
        const qb_window window = qb_window_at(plan, number, plan->timeline.rounds.count);
        const qb_window_kind *kind;
        QB_TRY(qb_kind_of_window(self->windows, window, &kind));
        const qb_stage *own = kind->stage;
        const size_t prior_words =
            qb_prior_layout_for(own->model->num_variables, own->precision).words;
        const size_t words =
            has_shot_priors ? prior_words : qb_stage_layout(own, true, false).words;
        stage->scratch_bytes_per_shot =
            qb_max(qb_max(stage->scratch_bytes_per_shot, own->scratch_bytes_per_shot),
                   sizeof(u32) * words);
        if (!number || own->chunking.shots < stage->chunking.shots)
            stage->chunking = own->chunking;
        stage->takes_device_batches = own->takes_device_batches;
        if (qb_is_last_window(window))
            return QB_OK;
    }
}

static qb_status make_tables(slide *self, qb_arena *arena) {
    const qb_timeline *timeline = &self->windows->plan->timeline;
    const qb_model *model = self->stage.model;
    u32 *entries;
    QB_TAKE(arena, entries, model->num_detectors);
    for (size_t k = 0; k < model->num_detectors; k++) {
        const u32 detector = timeline->detectors.items[k];
        entries[k] = detector | (qb_bit(model->detector_offset, detector) ? QB_INVERTED_EVENT : 0);
    }
    self->detectors = (qb_array){entries, 0, model->num_detectors * sizeof(u32)};
    self->variables = (qb_array){timeline->variables.items, 0, model->num_variables * sizeof(u32)};
    QB_TRY(qb_device_share(self->windows->device, "the model's rounds", &self->detectors));
    return qb_device_share(self->windows->device, "the model's rounds", &self->variables);
}

qb_status qb_slide_windows(qb_windows *windows, const qb_problem *whole, qb_arena *arena,
                           qb_stage **stage) {
    const qb_timeline *timeline = &windows->plan->timeline;
    const size_t last_start = timeline->rounds.count - qb_last_window_rounds(windows->plan);
    slide *self;
    QB_TAKE(arena, self, 1);
    *self = (slide){{.decode = decode,
                     .model = whole->model,
                     .precision = whole->settings.precision,
                     .steps_per_unit = whole->steps_per_unit},
                    windows,
                    .residual_words = qb_words_for((u32)whole->model->num_detectors),
                    .first_recent = timeline->variables.starts[last_start]};
    QB_TRY(make_kinds(self, whole->settings.has_shot_priors));
    QB_TRY(make_tables(self, arena));
    if (windows->device) {
        self->stage.chunking.bytes = qb_min(
            MOST_DEVICE_BYTES, windows->device->info.limits.memory_bytes / SHARE_OF_DEVICE_MEMORY);
        self->stage.chunking.least_even_share = LEAST_EVEN_SHARE;
    }
    return qb_keep_in_one_space(&self->stage, windows->device, arena, stage);
}
