#include "compose/count.h"

#include "compose/count_operation.h"
#include "device/operation.h"

#include <stdlib.h>

QB_DEFINE_OPERATION(COUNT, count, .in_any_order = 1 << QB_BUFFER_OUTPUT, .takes_any_input = true);

typedef struct experiment {
    const qb_sampler *sampler;
    qb_stage *stage;
    qb_shot_range shots;
    qb_counts *counts;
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
    qb_end_turn(&self->counts_turn);
    return QB_OK;
}

static qb_status count_chunk(void *context, size_t first, qb_batch *batch) {
    experiment *self = context;
    qb_queue *queue = batch->queue;
    const qb_space space = batch->space = queue->device ? QB_ON_DEVICE : QB_ON_HOST;
    const qb_shot_range shots = {self->shots.seed, self->shots.first + first, batch->num_shots};
    const qb_effects observables = self->sampler->numbers.observables;
    qb_array truth = {0}, failing = {0}, counters = {0};
    batch->needs_prediction_only = true;
    QB_TRY(qb_batch_take_arrays(batch, self->stage->model));
    QB_TRY(qb_queue_take(queue, space, shots.count * observables.row_bytes, &truth));
    QB_TRY(qb_queue_take(queue, space, shots.count * sizeof(u32), &failing));
    QB_TRY(qb_queue_take(queue, space, QB_COUNTS * sizeof(u32), &counters));
    QB_TRY(qb_queue_zero(queue, space, counters));

    QB_TRY(qb_sample(self->sampler, queue, space, shots, batch->events, truth));
    QB_TRY(qb_stage_decode(self->stage, batch));
    const qb_operation_call counting = {
        &COUNT,
        shots.count,
        &(qb_count_numbers){batch->layout.words, observables.row_bytes, observables.offset_at},
        {self->sampler->tables, batch->records, failing, counters, truth}};
    QB_TRY(qb_run_operation(queue, space, &counting));
    return add_counts(self, shots.first, batch, counters, failing);
}

qb_status qb_sample_and_count(qb_pipeline *pipeline, qb_sampler *sampler, qb_stage *stage,
                              qb_shot_range shots, qb_counts *counts) {
    QB_TRY(qb_device_share(pipeline->device, "the sampler's tables", &sampler->tables));
    return qb_pipeline_run(pipeline, stage, qb_stage_layout(stage, false, false), shots.count,
                           count_chunk, &(experiment){sampler, stage, shots, counts});
}
