#include "relay/gpu/launch.h"

#include "base/clock.h"

enum { NAP_NANOSECONDS = 50000 };
static const double SPIN_SECONDS = 0.01;

size_t qb_groups_for(const qb_gpu_engine *engine, const qb_chunk *chunk) {
    return qb_min(chunk->shots, engine->groups);
}

static qb_gpu_buffer buffer_of(const qb_gpu_staging *staging, qb_launch_kind kind) {
    return kind == QB_LAUNCH_DIRECT ? (uintptr_t)staging->host.memory : staging->device;
}

qb_status qb_launch_chunk(const qb_gpu_engine *engine, const qb_batch *batch, const qb_chunk *chunk,
                          qb_launch_kind kind) {
    const qb_settings *settings = &batch->problem->settings;
    const bool direct = kind == QB_LAUNCH_DIRECT;
    const qb_decode_numbers numbers = {.num_shots = (unsigned)chunk->shots,
                                       .record = chunk->record,
                                       .first_leg_iterations = settings->first_leg_iterations,
                                       .later_leg_iterations = settings->later_leg_iterations,
                                       .later_legs = settings->later_legs,
                                       .first_leg_quota = settings->first_leg_quota,
                                       .later_leg_quota = settings->later_leg_quota,
                                       .agreeing_quota = settings->agreeing_quota,
                                       .iterations_per_solution = settings->iterations_per_solution,
                                       .budget = direct ? 0 : (unsigned)engine->budget,
                                       .resumed = kind == QB_LAUNCH_RESUMED,
                                       .counting = batch->experiment != NULL,
                                       .direct = direct};
    const qb_gpu_buffer shots = batch->on_device
                                    ? (uintptr_t)batch->shots + chunk->first * batch->shot_bytes
                                    : buffer_of(&engine->inputs[chunk->queue], kind);
    const qb_gpu_launch call = {
        engine->kernel,
        qb_groups_for(engine, chunk),
        {[QB_BUFFER_TABLES] = engine->tables,
         [QB_BUFFER_SHOTS] = shots,
         [QB_BUFFER_OUTPUT] = buffer_of(&engine->outputs[chunk->queue], kind),
         [QB_BUFFER_SCRATCH] = engine->scratch},
        &numbers,
        sizeof numbers};
    return engine->driver->launch(engine->gpu, chunk->queue, &call);
}

/* Spins at first, for a small batch's sake. */
qb_status qb_await_queue(const qb_gpu_engine *engine, qb_batch *batch, size_t queue,
                         size_t shots_done) {
    const double start = qb_seconds();
    for (bool done = !batch->progress; !done;) {
        QB_TRY(qb_batch_report(batch, shots_done));
        if (qb_seconds() - start > SPIN_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        QB_TRY(engine->driver->is_done(engine->gpu, queue, &done));
    }
    return engine->driver->wait(engine->gpu, queue);
}

qb_status qb_fail_for_no_progress(const qb_gpu_engine *engine) {
    return QB_FAIL(QB_ERROR_DEVICE,
                   "the kernel makes no progress on %s. Update its driver or use another backend, "
                   "and please report this",
                   engine->info.name);
}
