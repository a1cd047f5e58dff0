#include "relay/gpu/launch.h"

#include "relay/gpu/kernels/interface.h"

size_t qb_groups_for(const qb_loaded_kernel *loaded, const qb_batch *batch) {
    return qb_min(batch->num_shots, loaded->groups);
}

qb_status qb_take_counters(const qb_problem *problem, const qb_batch *batch, qb_array *counters) {
    const size_t words =
        QB_SHOT_COUNTERS + (size_t)qb_board_words(problem->settings.stop, (u32)batch->num_shots);
    QB_TRY(qb_queue_take(batch->queue, QB_ON_DEVICE, words * sizeof(u32), counters));
    return qb_queue_zero(batch->queue, QB_ON_DEVICE, *counters);
}

static qb_gpu_buffer buffer_of(qb_array array, qb_launch_kind kind) {
    return kind == QB_LAUNCH_ZERO_COPY ? (uintptr_t)array.host : array.device;
}

qb_status qb_launch_decoding(const qb_loaded_kernel *loaded, const qb_problem *problem,
                             const qb_batch *batch, qb_gpu_buffer counters, qb_launch_kind kind) {
    const bool zero_copy = kind == QB_LAUNCH_ZERO_COPY;
    const qb_decode_numbers numbers = {.num_shots = (u32)batch->num_shots,
                                       .record = batch->layout,
                                       .priors = batch->prior_layout,
                                       .stop = problem->settings.stop,
                                       .budget = zero_copy ? 0 : (u32)loaded->budget,
                                       .resumed = kind == QB_LAUNCH_RESUMED,
                                       .zero_copy = zero_copy};
    const qb_gpu_launch launch = {loaded->kernel->handle,
                                  qb_groups_for(loaded, batch),
                                  {[QB_BUFFER_TABLES] = loaded->tables,
                                   [QB_BUFFER_INPUT] = buffer_of(batch->events, kind),
                                   [QB_BUFFER_OUTPUT] = buffer_of(batch->records, kind),
                                   [QB_BUFFER_COUNTERS] = counters,
                                   [QB_BUFFER_EXTRA] = loaded->scratch,
                                   [QB_BUFFER_SECOND_INPUT] = batch->priors.device},
                                  &numbers,
                                  sizeof numbers};
    return loaded->device->driver->launch(loaded->device->gpu, batch->queue->index, &launch);
}

qb_status qb_fail_for_no_progress(const qb_loaded_kernel *loaded) {
    return QB_FAIL(QB_ERROR_DEVICE,
                   "the kernel makes no progress on %s. Update its driver or use another backend, "
                   "and please report this",
                   loaded->device->info.name);
}
