#include "lookup/lookup.h"

#include "base/progress.h"
#include "compose/escalate.h"
#include "device/operation.h"
#include "lookup/likeliest.h"
#include "lookup/look_up_operation.h"
#include "stage/fields.h"
#include "stage/prior_rows.h"

QB_DEFINE_OPERATION(LOOK_UP, look_up, .takes_any_input = false);

enum { SHOTS_AT_ONCE = 1 << 12 };

typedef struct lookup {
    qb_stage stage;
    qb_stage *inner;
    const qb_problem *problem;
    qb_array tables;
    qb_look_up_numbers numbers;
} lookup;

/* A shot that was looked up is the only kind that converges without a leg. */
static qb_status write_posteriors(const lookup *self, const qb_batch *batch) {
    const qb_precision precision = self->stage.precision;
    for (size_t shot = 0; shot < batch->num_shots; shot++) {
        u32 *record = qb_batch_record(batch, shot);
        const u32 *priors = qb_batch_priors(batch, shot);
        QB_TRY(qb_poll_at(shot));
        if (!record[QB_RECORD_CONVERGED] || record[QB_RECORD_LEGS])
            continue;
        for (u32 v = 0; v < self->stage.model->num_variables; v++) {
            const bool is_flipped = qb_word_bit(record + batch->layout.variables_at, v);
            const double prior = priors ? qb_own_prior(priors, batch->prior_layout, precision, v)
                                        : qb_prior(self->problem, v);
            qb_set_posterior(record + batch->layout.posteriors_at, precision, v,
                             is_flipped ? -prior : prior);
        }
    }
    return QB_OK;
}

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const lookup *self = (lookup *)stage;
    qb_look_up_numbers numbers = self->numbers;
    numbers.record = batch->layout;
    numbers.prior_words = batch->priors.bytes ? batch->prior_layout.words : 0;
    if (numbers.prior_words) {
        qb_batch weighed = *batch;
        weighed.needs_prediction_only = false;
        QB_TRY(qb_stage_decode(self->inner, &weighed));
    } else {
        QB_TRY(qb_queue_zero(batch->queue, batch->space, batch->records));
    }
    const qb_operation_call call = {
        &LOOK_UP,
        batch->num_shots,
        &numbers,
        {self->tables, batch->events, batch->records, [QB_BUFFER_SECOND_INPUT] = batch->priors},
        .variant = numbers.prior_words != 0,
        .grain = SHOTS_AT_ONCE};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &call));
    return batch->layout.posteriors_at ? write_posteriors(self, batch) : QB_OK;
}

static qb_status tabulate(lookup *self, qb_arena *scratch, qb_arena *arena) {
    const qb_model *model = self->stage.model;
    const size_t count = model->num_variables;
    qb_look_up_numbers *numbers = &self->numbers;
    qb_symptom_index index;
    qb_known_answer *answers;
    QB_TRY(qb_index_symptoms(model, false, scratch, &index));
    QB_TAKE(scratch, answers, count);
    if (!self->problem->settings.has_shot_priors)
        QB_TRY(qb_find_likeliest(model, &index, answers));
    numbers->num_slots = (u32)index.num_slots;
    numbers->num_detectors = (u32)model->num_detectors;
    numbers->most_events = (u32)qb_longest_list(model->checks, count);

    /* Wider items come first, which aligns them all. */
    const qb_lists observables = model->observables;
    const struct {
        u64 *place;
        const void *items;
        size_t bytes;
    } parts[] = {
        {&numbers->hashes_at, index.hashes, count * sizeof(u64)},
        {&numbers->slots_at, index.slots, index.num_slots * sizeof(u32)},
        {&numbers->answers_at, answers, count * sizeof *answers},
        {&numbers->weights_at, model->weights, count * sizeof(u32)},
        {&numbers->observable_starts_at, observables.starts, (count + 1) * sizeof(u32)},
        {&numbers->observables_at, observables.items, observables.starts[count] * sizeof(u32)},
        {&numbers->offset_at, model->detector_offset, qb_event_bytes(model)}};
    for (size_t k = 0; k < QB_COUNT_OF(parts); k++) {
        *parts[k].place = self->tables.bytes;
        self->tables.bytes += parts[k].bytes;
    }
    char *bytes;
    QB_TAKE(arena, bytes, self->tables.bytes);
    for (size_t k = 0; k < QB_COUNT_OF(parts); k++)
        if (parts[k].bytes)
            memcpy(bytes + *parts[k].place, parts[k].items, parts[k].bytes);
    self->tables.host = bytes;
    return QB_OK;
}

qb_status qb_add_lookup(const qb_problem *problem, qb_stage *inner, qb_device *device,
                        qb_arena *arena, qb_stage **stage) {
    lookup *self;
    qb_arena *scratch;
    QB_TAKE(arena, self, 1);
    *self = (lookup){*inner, inner, problem};
    self->stage.decode = decode;
    QB_TRY(qb_arena_nest(arena, &scratch));
    QB_TRY(tabulate(self, scratch, arena));
    qb_arena_free(scratch);
    *stage = &self->stage;
    if (!problem->settings.has_shot_priors)
        QB_TRY(qb_escalate(&self->stage, inner, QB_SECOND_EFFORT, arena, stage));
    if (!device)
        return QB_OK;
    QB_TRY(qb_device_take(device, self->tables.bytes, "the look-up's table", arena,
                          &self->tables.device));
    return qb_device_write(device, self->tables.device, 0, self->tables.host, self->tables.bytes);
}
