#include "relay/gpu/zero_copy.h"

#include "base/clock.h"
#include "relay/gpu/launch.h"
#include "relay/gpu/scalars.h"
#include "device/queue.h"

#include <stdatomic.h>

/* Only the driver can tell that a kernel has failed, and it may hold a launch back until asked. So
 * it is asked after this long. */
static const double WATCH_SECONDS = 0.0002;

/* A record's words arrive in any order, so each is watched until it differs from this. A word whose
 * true value it is only makes the host wait for the queue, and no count of legs is so high.
 * A fence would spare this, but an H100 then loses device memory at each load of the kernel. */
static const uint32_t UNWRITTEN = 0x9e3779b9;

/* Atomics on the host's memory are slow. So every shot must have a lane from the start, and one
 * thread must write each word of its record, once. */
bool qb_can_decode_directly(const qb_gpu_engine *engine, const qb_batch *batch,
                            qb_record_layout record) {
    return engine->info.limits.reads_host_memory && !engine->shape.tiled && !batch->on_device &&
           !batch->experiment && !record.variables_at &&
           record.words <= QB_RECORD_OBSERVABLES + 1 &&
           batch->num_shots <= engine->groups * qb_word_lanes(batch->problem->settings.precision);
}

static _Atomic uint32_t *words_of(const qb_gpu_engine *engine, const qb_chunk *chunk, size_t shot) {
    return (_Atomic uint32_t *)qb_record_at(engine, chunk, shot);
}

static qb_status await_records(const qb_gpu_engine *engine, qb_batch *batch,
                               const qb_chunk *chunk) {
    const double end = qb_seconds() + WATCH_SECONDS;
    const _Atomic uint32_t *word = words_of(engine, chunk, 0);
    do {
        while (atomic_load_explicit(word, memory_order_acquire) != UNWRITTEN)
            if (++word == words_of(engine, chunk, chunk->shots))
                return QB_OK;
    } while (qb_seconds() < end);
    QB_TRY(qb_await_queue(engine, batch, chunk->queue, 0));
    for (size_t shot = 0; shot < chunk->shots; shot++)
        if (words_of(engine, chunk, shot)[QB_RECORD_LEGS] == UNWRITTEN)
            return qb_fail_for_no_progress(engine);
    return QB_OK;
}

qb_status qb_decode_directly(qb_gpu_engine *engine, qb_batch *batch, qb_record_layout record) {
    const qb_chunk chunk = {0, 0, batch->num_shots, record};
    const size_t input_bytes = chunk.shots * batch->shot_bytes;
    QB_TRY(qb_staging_reserve(engine, engine->inputs, input_bytes, 0));
    QB_TRY(qb_staging_reserve(engine, engine->outputs,
                              4 * (QB_HEADER_WORDS + chunk.shots * record.words), 0));
    memcpy(engine->inputs->host.memory, batch->shots, input_bytes);
    _Atomic uint32_t *words = words_of(engine, &chunk, 0);
    for (size_t k = 0; k < chunk.shots * record.words; k++)
        atomic_store_explicit(&words[k], UNWRITTEN, memory_order_relaxed);
    QB_TRY(qb_launch_chunk(engine, batch, &chunk, QB_LAUNCH_DIRECT));
    QB_TRY(await_records(engine, batch, &chunk));
    return qb_deliver_on_host(engine, batch, &chunk);
}
