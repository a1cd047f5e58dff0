#include "gpu/direct.h"

#include "base/clock.h"
#include "gpu/launch.h"
#include "gpu/scalars.h"
#include "gpu/staging.h"

#include <stdatomic.h>

/* Only the driver can tell that a kernel has failed, and it may hold a launch back until asked. So
 * it is asked after this long. */
static const double WATCH_SECONDS = 0.0002;

/* Atomics on the host's memory are slow. So every shot must have a lane from the start, and one
 * thread must write all of its record. */
bool qb_can_decode_directly(const qb_gpu_engine *engine, const qb_batch *batch,
                            qb_record_layout record) {
    return engine->info.limits.reads_host_memory && !engine->shape.streaming && !batch->on_device &&
           !batch->experiment && !record.variables_at &&
           record.words <= QB_RECORD_OBSERVABLES + 1 &&
           batch->num_shots <= engine->groups * qb_word_lanes(batch->problem->settings.precision);
}

/* The count of legs is never 0, and is written last. */
static _Atomic uint32_t *legs_of(const qb_gpu_engine *engine, const qb_chunk *chunk, size_t shot) {
    return (_Atomic uint32_t *)qb_record_at(engine, chunk, shot) + QB_RECORD_LEGS;
}

static size_t first_unfinished(const qb_gpu_engine *engine, const qb_chunk *chunk, size_t shot) {
    while (shot < chunk->shots &&
           atomic_load_explicit(legs_of(engine, chunk, shot), memory_order_acquire))
        shot++;
    return shot;
}

static qb_status await_records(const qb_gpu_engine *engine, qb_batch *batch,
                               const qb_chunk *chunk) {
    const double end = qb_seconds() + WATCH_SECONDS;
    size_t done = 0;
    while ((done = first_unfinished(engine, chunk, done)) < chunk->shots && qb_seconds() < end)
        continue;
    if (done == chunk->shots)
        return QB_OK;
    QB_TRY(qb_await_queue(engine, batch, chunk->queue, 0));
    return first_unfinished(engine, chunk, done) == chunk->shots ? QB_OK
                                                                 : qb_fail_for_no_progress(engine);
}

qb_status qb_decode_directly(qb_gpu_engine *engine, qb_batch *batch, qb_record_layout record) {
    const qb_chunk chunk = {0, 0, batch->num_shots, record};
    const size_t input_bytes = chunk.shots * batch->shot_bytes;
    QB_TRY(qb_staging_reserve(engine, engine->inputs, input_bytes, 0));
    QB_TRY(qb_staging_reserve(engine, engine->outputs,
                              4 * (QB_HEADER_WORDS + chunk.shots * record.words), 0));
    memcpy(engine->inputs->host.memory, batch->shots, input_bytes);
    for (size_t shot = 0; shot < chunk.shots; shot++)
        atomic_store_explicit(legs_of(engine, &chunk, shot), 0, memory_order_relaxed);
    QB_TRY(qb_launch_chunk(engine, batch, &chunk, QB_LAUNCH_DIRECT));
    QB_TRY(await_records(engine, batch, &chunk));
    return qb_deliver_on_host(engine, batch, &chunk);
}
