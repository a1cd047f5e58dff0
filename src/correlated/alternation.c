#include "correlated/alternation.h"

#include "correlated/answer_operation.h"
#include "correlated/posteriors.h"
#include "correlated/splice_operation.h"
#include "correlated/vote_operation.h"
#include "device/operation.h"
#include "stage/prior_rows.h"

#include <math.h>

QB_DEFINE_OPERATION(VOTE, vote, .takes_any_input = false);
QB_DEFINE_OPERATION(SPLICE, splice, .takes_any_input = false);
QB_DEFINE_OPERATION(ANSWER, answer, .takes_any_input = false);

/* Each pass ends with its slowest shots running on their own, and a contest has dozens of passes.
 * So batches on a GPU are far longer than Relay-BP's. */
enum { DEVICE_SHOTS = 1 << 18, DEVICE_BYTES = 128 << 20 };

enum { VOTES_AT_ONCE = 1 << 16, JOINS_AT_ONCE = 256 };

typedef struct alternation {
    qb_stage stage;
    qb_alternation_plan plan;
} alternation;

static qb_record_layout half_layout(const qb_alternation_plan *plan, size_t side, bool posteriors) {
    const qb_stage half = {.model = plan->halves->half[side].model,
                           .precision = plan->first->precision};
    return qb_stage_layout(&half, true, posteriors);
}

static qb_state_layout lay_out_state(const qb_alternation_plan *plan, bool posteriors) {
    qb_state_layout layout = {QB_TALLY_WORDS, .deciding_halves = qb_deciding_halves(plan->halves)};
    for (size_t side = 0; side < 2; side++) {
        const qb_record_layout record = half_layout(plan, side, posteriors);
        const u32 room = (u32)qb_round_up(record.words, 2); /* This keeps doubles aligned. */
        layout.variables_at = record.variables_at;
        layout.record_words[side] = record.words;
        layout.latest_at[side] = layout.words;
        layout.answer_at[side] = layout.words + (plan->is_contest ? room : 0);
        layout.words = layout.answer_at[side] + room;
    }
    return layout;
}

/* Pass 0 is the first. The number after the last pass's is that of the finishers. */
static qb_conditions conditions_of(const qb_alternation_plan *plan, u32 number) {
    const qb_correlated_settings *settings = &plan->settings;
    if (number == 0)
        return (qb_conditions){0};
    return (qb_conditions){qb_random_at(qb_mix(settings->seed), 2 * number + plan->is_contest),
                           qb_quantize(settings->jitter),
                           qb_quantize(-log(settings->unpaired_share)),
                           qb_quantize(-log(settings->paired_share))};
}

static qb_status vote(const qb_alternation_plan *plan, const qb_split_batch *batch,
                      const qb_batch *part, u32 side, qb_subset shots) {
    const qb_state_layout layout = batch->layout;
    const u32 prediction_end =
        plan->halves->whole->num_observables
            ? layout.variables_at
            : layout.variables_at + qb_words_for((u32)plan->later[side]->model->num_variables);
    const qb_operation_call call = {
        &VOTE,
        shots.count,
        &(qb_vote_numbers){layout, side, (u32)shots.start, prediction_end, !plan->is_contest,
                           plan->settings.least_votes, plan->settings.iterations_per_vote,
                           plan->settings.most_votes},
        {{0}, part->records, batch->states, shots.list},
        .variant = plan->is_contest,
        .grain = VOTES_AT_ONCE};
    return qb_run_operation(part->queue, part->space, &call);
}

static size_t splice_bytes(const qb_alternation_plan *plan) {
    return sizeof(u32) * qb_splice_words(plan->tables.host);
}

static qb_status splice(const qb_alternation_plan *plan, const qb_split_batch *batch, u32 side,
                        qb_subset shots) {
    const qb_batch *whole = batch->whole;
    qb_array room = {0};
    QB_TRY(qb_queue_take(whole->queue, whole->space, shots.count * splice_bytes(plan), &room));
    QB_TRY(qb_queue_zero(whole->queue, whole->space, room));
    const qb_operation_call call = {
        &SPLICE,
        shots.count,
        &(qb_splice_numbers){batch->layout, side, (u32)shots.start,
                             plan->settings.votes_on_ties && side < batch->layout.deciding_halves},
        {batch->tables, {0}, batch->states, shots.list, room, whole->priors},
        .grain = JOINS_AT_ONCE};
    return qb_run_operation(whole->queue, whole->space, &call);
}

/* The shots of a pass go in slices, so that their rows of priors fit in memory. */
static size_t slice_shots(const qb_alternation_plan *plan, const qb_split_batch *batch,
                          const qb_pass *pass) {
    const qb_stage *stage = pass->stage;
    const size_t prior_words =
        qb_prior_layout_for(stage->model->num_variables, stage->precision).words;
    size_t bytes = sizeof(u32) * qb_max(batch->layout.record_words[pass->side],
                                        pass->takes_priors ? prior_words : 0);
    bytes = qb_max(bytes, qb_max(stage->scratch_bytes_per_shot, qb_event_bytes(stage->model)));
    bytes = qb_max(bytes, plan->is_contest ? splice_bytes(plan) : 1);
    return qb_max(1, plan->scratch_bytes / bytes);
}

/* A finisher's records go straight into the answer, and count neither as votes nor as effort. */
static qb_status pass_over(const qb_alternation_plan *plan, const qb_split_batch *batch,
                           const qb_pass *pass, qb_subset shots, bool finishes) {
    qb_queue *queue = batch->whole->queue;
    const qb_queue_mark mark = queue->mark;
    const size_t slices = qb_divide_up(shots.count, slice_shots(plan, batch, pass));
    const u32 side = pass->side;
    for (size_t k = 0; k < slices; k++, queue->mark = mark) {
        const size_t start = shots.count * k / slices;
        const qb_subset slice = {shots.list, start, shots.count * (k + 1) / slices - start};
        qb_batch part;
        QB_TRY(qb_run_pass(batch, pass, slice, &part));
        if (!finishes)
            QB_TRY(vote(plan, batch, &part, side, slice));
        QB_TRY(
            qb_keep_records(batch, &part, slice,
                            (finishes ? batch->layout.answer_at : batch->layout.latest_at)[side]));
        if (!finishes && plan->is_contest)
            QB_TRY(splice(plan, batch, side, slice));
    }
    return QB_OK;
}

/* The host learns how many shots are left, so that it can stop, and nothing else. */
static qb_status alternate(const qb_alternation_plan *plan, const qb_split_batch *batch) {
    const qb_batch *whole = batch->whole;
    const qb_queue_mark mark = whole->queue->mark;
    const u32 count = (u32)plan->halves->count;
    qb_subset left = {.count = whole->num_shots};
    for (u32 number = 0; number < plan->settings.most_passes && left.count; number++) {
        const u32 side = number % count;
        const size_t before = left.count;
        /* Only a deciding half's pass in screening can end a shot. */
        if (number == 0 ||
            (!plan->is_contest && (number - 1) % count < batch->layout.deciding_halves)) {
            whole->queue->mark = mark;
            QB_TRY(qb_select_zeros(whole, batch->states, QB_TALLY_IS_OVER, &left));
        }
        if (whole->counts_progress)
            qb_progress_add_shots(before - left.count);
        const qb_pass pass = {number ? plan->later[side] : plan->first, side,
                              number || plan->has_shot_priors, conditions_of(plan, number),
                              number && count == 2 ? batch->layout.latest_at[!side] : 0};
        QB_TRY(pass_over(plan, batch, &pass, left, false));
    }
    if (whole->counts_progress)
        qb_progress_add_shots(left.count);
    whole->queue->mark = mark;
    return QB_OK;
}

static qb_status finish(const qb_alternation_plan *plan, const qb_split_batch *batch, u32 side) {
    const qb_state_layout *layout = &batch->layout;
    if (!plan->finishers[side])
        return QB_OK;
    const qb_queue_mark mark = batch->whole->queue->mark;
    const qb_pass pass = {plan->finishers[side], side, true,
                          conditions_of(plan, plan->settings.most_passes),
                          layout->answer_at[!side]};
    qb_subset unsolved;
    QB_TRY(qb_select_zeros(batch->whole, batch->states,
                           layout->answer_at[side] + QB_RECORD_CONVERGED, &unsolved));
    QB_TRY(pass_over(plan, batch, &pass, unsolved, true));
    batch->whole->queue->mark = mark;
    return QB_OK;
}

static qb_status decode(qb_stage *stage, const qb_batch *whole) {
    const qb_alternation_plan *plan = &((alternation *)stage)->plan;
    qb_split_batch batch = {whole, plan->tables,
                            .layout = lay_out_state(plan, whole->layout.posteriors_at)};
    batch.layout.prior_words = whole->priors.bytes ? whole->prior_layout.words : 0;
    QB_TRY(qb_queue_take(whole->queue, whole->space,
                         whole->num_shots * sizeof(u32) * batch.layout.words, &batch.states));
    QB_TRY(qb_queue_zero(whole->queue, whole->space, batch.states));
    QB_TRY(alternate(plan, &batch));

    /* If some part cannot happen alone, only joining the halves tells whether a shot is solved. */
    const bool joins =
        !whole->needs_prediction_only || plan->halves->has_impure_parts || plan->has_shot_priors;
    for (u32 side = 0; side < (joins ? 2 : batch.layout.deciding_halves); side++)
        QB_TRY(finish(plan, &batch, side));
    QB_TRY(qb_queue_zero(whole->queue, whole->space, whole->records));
    if (whole->layout.posteriors_at) {
        const qb_record_layout halves[2] = {half_layout(plan, 0, true), half_layout(plan, 1, true)};
        QB_TRY(qb_write_whole_posteriors(&batch, halves, stage->precision));
    }
    const qb_operation_call answering = {
        &ANSWER,
        whole->num_shots,
        &(qb_answer_numbers){batch.layout, whole->layout, joins},
        {plan->tables, {0}, whole->records, {0}, batch.states, whole->priors},
        .variant = joins,
        .grain = joins ? JOINS_AT_ONCE : VOTES_AT_ONCE};
    return qb_run_operation(whole->queue, whole->space, &answering);
}

qb_status qb_alternation_stage(const qb_alternation_plan *plan, qb_arena *arena, qb_stage **stage) {
    alternation *self;
    QB_TAKE(arena, self, 1);
    const qb_stage *half = plan->later[0];
    *self = (alternation){{.decode = decode,
                           .model = plan->halves->whole,
                           .precision = half->precision,
                           .steps_per_unit = half->steps_per_unit,
                           .takes_device_batches = half->takes_device_batches,
                           .chunking = half->chunking},
                          *plan};
    qb_chunking *chunking = &self->stage.chunking;
    if (half->takes_device_batches)
        *chunking = (qb_chunking){chunking->queues, DEVICE_SHOTS, DEVICE_BYTES};
    const size_t state_bytes = sizeof(u32) * lay_out_state(plan, false).words;
    chunking->shots = qb_min(chunking->shots, qb_divide_up(plan->scratch_bytes, state_bytes));
    *stage = &self->stage;
    return QB_OK;
}
