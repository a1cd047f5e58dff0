#include "compose/count.h"

#include "compose/count_operation.h"
#include "compose/judge.h"
#include "device/operation.h"

#include <stdlib.h>

QB_DEFINE_OPERATION(COUNT, count, .in_any_order = 1 << QB_BUFFER_OUTPUT, .takes_any_input = true);

_Static_assert(QB_GAP_BINS == QB_VERDICT_BINS, "the public header has other bins");

typedef struct experiment {
    const qb_sampler *sampler;
    qb_shot_range shots;
    qb_counts *counts;
    qb_judge judge;
    qb_turn counts_turn;
} experiment;

/* Chunks end in any order, and the caller's list must hold the earliest failures in order. So a
 * chunk's failures go in before those of later chunks, which may fall off the end. */
static void list_failures(const qb_counts *counts, uint64_t first_shot, u32 *failing,
                          size_t count) {
    uint64_t *list = counts->failing_shots;
    const size_t capacity = counts->failing_capacity, listed = qb_min(counts->failures, capacity);
    size_t place = listed;
    while (place && list[place - 1] > first_shot)
        place--;
    const size_t added = qb_min(count, capacity - place);
    if (!added)
        return;
    qsort(failing, count, sizeof *failing, qb_compare_u32);
    memmove(list + place + added, list + place,
            qb_min(listed - place, capacity - place - added) * sizeof *list);
    for (size_t k = 0; k < added; k++)
        list[place + k] = first_shot + failing[k];
}

static qb_status add_counts(experiment *self, uint64_t first_shot, const qb_batch *batch,
                            qb_array counters, qb_array failing) {
    qb_counts *counts = self->counts;
    QB_TRY(qb_queue_fetch(batch->queue, batch->space, &counters));
    const u32 *found = counters.host;
    failing.bytes = counts->failing_capacity ? found[QB_COUNT_FAILURES] * sizeof(u32) : 0;
    if (failing.bytes)
        QB_TRY(qb_queue_fetch(batch->queue, batch->space, &failing));
    QB_TRY(qb_take_turn(&self->counts_turn));
    list_failures(counts, first_shot, failing.host, failing.bytes / sizeof(u32));
    counts->failures += found[QB_COUNT_FAILURES];
    counts->unconverged += found[QB_COUNT_UNCONVERGED];
    counts->unconverged_failures += found[QB_COUNT_UNCONVERGED_FAILURES];
    counts->discards += found[QB_COUNT_DISCARDS];
    for (size_t bin = 0; counts->gap_shots && bin < QB_GAP_BINS; bin++) {
        counts->gap_shots[bin] += found[QB_COUNT_GAP_SHOTS + bin];
        counts->gap_failures[bin] += found[QB_COUNT_GAP_FAILURES + bin];
    }
    qb_end_turn(&self->counts_turn);
    return QB_OK;
}

static qb_status count_chunk(void *context, size_t first, qb_batch *batch) {
    experiment *self = context;
    qb_queue *queue = batch->queue;
    const qb_shot_range shots = {self->shots.seed, self->shots.first + first, batch->num_shots};
    const bool bins_gaps = self->counts->gap_shots;
    qb_hearing hearing;
    qb_array failing = {0}, counters = {0};
    QB_TRY(qb_open_hearing(&self->judge, batch, &hearing));
    QB_TRY(qb_queue_take(queue, batch->space, shots.count * sizeof(u32), &failing));
    QB_TRY(qb_queue_take(queue, batch->space, QB_COUNTS * sizeof(u32), &counters));
    QB_TRY(qb_queue_zero(queue, batch->space, counters));

    QB_TRY(qb_sample(self->sampler, queue, batch->space, shots, batch->events, hearing.truth));
    QB_TRY(qb_give_verdicts(&hearing));
    const qb_operation_call counting = {&COUNT,
                                        shots.count,
                                        &(qb_count_numbers){bins_gaps},
                                        {{0}, hearing.verdicts, failing, counters},
                                        .variant = bins_gaps};
    QB_TRY(qb_run_operation(queue, batch->space, &counting));
    return add_counts(self, shots.first, batch, counters, failing);
}

qb_status qb_sample_and_count(qb_pipeline *pipeline, qb_sampler *sampler, qb_stage *stage,
                              qb_shot_range shots, qb_counts *counts) {
    const qb_postselection postselection = {counts->postselected_detectors,
                                            counts->postselected_observables, counts->min_gap,
                                            counts->gap_shots};
    experiment self = {sampler, shots, counts};
    qb_arena arena = {0};
    QB_TRY(qb_device_share(pipeline->device, "the sampler's tables", &sampler->tables));
    qb_status status = qb_judge_init(&self.judge, stage, postselection, &arena);
    if (status == QB_OK)
        status = qb_pipeline_run(pipeline, stage, qb_stage_layout(stage, false, false), shots.count,
                                 count_chunk, &self);
    qb_arena_free(&arena);
    return status;
}
