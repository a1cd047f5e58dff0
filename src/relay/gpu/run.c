#include "relay/gpu/run.h"

#include "base/clock.h"
#include "relay/gpu/kernels/interface.h"
#include "relay/gpu/launch.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/zero_copy.h"

enum { LARGEST_BUDGET = 1 << 30 };
static const double SHORT_LAUNCH_SECONDS = 0.1;

typedef struct run {
    qb_loaded_kernel *loaded;
    const qb_problem *problem;
    qb_batch batch; /* Its arrays are on the device, and also on the host if that is its space. */
    qb_array counters;
    size_t shots_done;
} run;

static uint32_t counter(const run *self, size_t index) {
    return ((const uint32_t *)self->counters.host)[index];
}

static qb_status prepare(run *self) {
    qb_batch *batch = &self->batch;
    qb_queue *queue = batch->queue;
    QB_TRY(qb_take_counters(self->problem, batch, &self->counters));
    QB_TRY(qb_queue_take(queue, QB_ON_HOST, QB_SHOT_COUNTERS * sizeof(u32), &self->counters));
    if (batch->space == QB_ON_HOST)
        QB_TRY(qb_batch_copy_to_device(batch));
    /* The resident kernel XORs observables into records if there are more than a class has. */
    if (self->problem->model->num_observables > QB_CLASS_BITS)
        QB_TRY(qb_queue_zero(queue, QB_ON_DEVICE, batch->records));
    return QB_OK;
}

static qb_status download_records(const run *self) {
    const qb_batch *batch = &self->batch;
    return batch->space == QB_ON_HOST ? qb_queue_download(batch->queue, batch->records) : QB_OK;
}

static qb_status launch_and_wait(run *self, qb_launch_kind kind) {
    const qb_batch *batch = &self->batch;
    QB_TRY(qb_launch_decoding(self->loaded, self->problem, batch, self->counters.device, kind));
    /* One launch nearly always finishes the batch, so its records come along with the counters. */
    if (kind == QB_LAUNCH_FIRST)
        QB_TRY(download_records(self));
    QB_TRY(qb_queue_fetch(batch->queue, QB_ON_DEVICE, &self->counters));
    const size_t done = counter(self, QB_SHOTS_DONE);
    if (done < self->shots_done || done > batch->num_shots)
        return qb_fail_for_no_progress(self->loaded);
    if (batch->counts_progress)
        qb_progress_add_shots(done - self->shots_done);
    self->shots_done = done;
    return QB_OK;
}

/* Doubles the budget after a short launch. A launch that had no shots left to take does not count,
 * since it may have been short only because most of the device was idle. */
static void adapt_budget(const run *self, double seconds) {
    qb_loaded_kernel *loaded = self->loaded;
    const size_t first_shots =
        qb_word_lanes(self->problem->settings.precision) * qb_groups_for(loaded, &self->batch);
    if (seconds < SHORT_LAUNCH_SECONDS && loaded->shape.launch_iterations == QB_OPEN &&
        first_shots + counter(self, QB_SHOTS_TAKEN) < self->batch.num_shots)
        loaded->budget = qb_min(2 * loaded->budget, LARGEST_BUDGET);
}

static qb_status launch_until_done(run *self) {
    QB_TRY(launch_and_wait(self, QB_LAUNCH_FIRST));
    if (self->shots_done == self->batch.num_shots)
        return QB_OK;
    /* A working kernel ends some shot within this many iterations. The resident kernel never ends
     * a launch in the middle of a shot. */
    const size_t patience =
        self->loaded->shape.tiled ? qb_most_iterations(&self->problem->settings) : 1;
    for (size_t fruitless = 0; self->shots_done < self->batch.num_shots;) {
        if (fruitless >= patience)
            return qb_fail_for_no_progress(self->loaded);
        const size_t done_before = self->shots_done;
        const double start = qb_seconds();
        QB_TRY(launch_and_wait(self, QB_LAUNCH_RESUMED));
        fruitless = self->shots_done > done_before ? 0 : fruitless + self->loaded->budget;
        adapt_budget(self, qb_seconds() - start);
    }
    QB_TRY(download_records(self));
    return qb_queue_wait(self->batch.queue);
}

qb_status qb_run_kernel(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    qb_loaded_kernel *loaded = (qb_loaded_kernel *)engine;
    if (qb_suits_zero_copy(loaded, problem, batch))
        return qb_decode_zero_copy(loaded, problem, batch);
    run self = {loaded, problem, *batch};
    QB_TRY(prepare(&self));
    if (!loaded->shape.tiled)
        return launch_until_done(&self);
    QB_TRY(qb_take_turn(&loaded->scratch_turn));
    const qb_status status = launch_until_done(&self);
    if (status != QB_OK)
        qb_device_drain(loaded->device, batch->queue->index);
    qb_end_turn(&loaded->scratch_turn);
    return status;
}
