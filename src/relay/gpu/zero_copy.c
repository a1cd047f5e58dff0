#include "relay/gpu/zero_copy.h"

#include "base/clock.h"
#include "relay/gpu/launch.h"
#include "relay/gpu/scalars.h"

/* Only the driver can tell that a kernel has failed, and it may hold a launch back until it is
 * asked about the queue. So the host asks it after watching for this long. */
static const double WATCH_SECONDS = 0.0002;

/* A record's words arrive in any order, so each is watched until it differs from this. If that is a
 * word's true value, the host merely waits for the queue, and no count of legs is so high.
 * A fence in the kernel would let the host watch one word, but an H100 then loses some device
 * memory each time that the kernel is loaded. */
static const uint32_t UNWRITTEN = 0x9e3779b9;

/* Atomics on the host's memory are slow. So every shot must have a lane from the start, and one
 * thread must write each word of its record, once. */
bool qb_suits_zero_copy(const qb_loaded_kernel *loaded, const qb_problem *problem,
                        const qb_batch *batch) {
    return loaded->device->info.limits.reads_host_memory && !loaded->shape.tiled &&
           batch->space == QB_ON_HOST && !batch->priors.bytes && !batch->layout.posteriors_at &&
           problem->model->num_observables <= QB_CLASS_BITS &&
           batch->num_shots <= loaded->groups * qb_word_lanes(problem->settings.precision);
}

static _Atomic uint32_t *words_of(const qb_batch *batch, size_t shot) {
    return (_Atomic uint32_t *)qb_batch_record(batch, shot);
}

static qb_status await_records(const qb_loaded_kernel *loaded, const qb_batch *batch) {
    const double end = qb_seconds() + WATCH_SECONDS;
    const _Atomic uint32_t *word = words_of(batch, 0);
    do {
        while (atomic_load_explicit(word, memory_order_acquire) != UNWRITTEN)
            if (++word == words_of(batch, batch->num_shots))
                return QB_OK;
    } while (qb_seconds() < end);
    QB_TRY(qb_queue_wait(batch->queue));
    for (size_t shot = 0; shot < batch->num_shots; shot++)
        if (words_of(batch, shot)[QB_RECORD_LEGS] == UNWRITTEN)
            return qb_fail_for_no_progress(loaded);
    return QB_OK;
}

qb_status qb_decode_zero_copy(const qb_loaded_kernel *loaded, const qb_problem *problem,
                              const qb_batch *batch) {
    for (_Atomic uint32_t *word = words_of(batch, 0); word < words_of(batch, batch->num_shots);
         word++)
        atomic_store_explicit(word, UNWRITTEN, memory_order_relaxed);
    qb_array counters = {0};
    if (qb_is_race(problem->settings.stop))
        QB_TRY(qb_take_counters(problem, batch, &counters));
    QB_TRY(qb_launch_decoding(loaded, problem, batch, counters.device, QB_LAUNCH_ZERO_COPY));
    QB_TRY(await_records(loaded, batch));
    if (batch->counts_progress)
        qb_progress_add_shots(batch->num_shots);
    return QB_OK;
}
