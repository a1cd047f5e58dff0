#include "relay/cpu/engine.h"

#include "base/cores.h"
#include "relay/cpu/machine.h"
#include "relay/cpu/worker.h"
#include "relay/race_board.h"

#include <stdio.h>

/* A thread is worth starting only if its number of shots, times the model's edges, reaches this. */
enum { WORK_PER_THREAD = 1 << 15 };

typedef struct cpu_engine {
    qb_relay_engine engine;
    char hardware[64];
    const qb_cpu_kernel *kernel;
    qb_cpu_layout layout;
    size_t threads;
    qb_worker *workers;
} cpu_engine;

static qb_status decode(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch) {
    cpu_engine *self = (cpu_engine *)engine;
    const size_t shots_per_thread = qb_divide_up(WORK_PER_THREAD, problem->model->num_edges + 64);
    const size_t threads = qb_max(1, qb_min(self->threads, batch->num_shots / shots_per_thread));
    qb_cpu_job job = {problem, batch, self->workers, self->kernel, &self->layout, threads};
    const size_t board_words = qb_board_words(problem->settings.stop, (u32)batch->num_shots);
    QB_TRY(qb_queue_take(batch->queue, QB_ON_HOST, board_words * sizeof(u32), &job.race_board));
    QB_TRY(qb_queue_zero(batch->queue, QB_ON_HOST, job.race_board));
    for (size_t k = 0; k < threads; k++)
        QB_TRY(qb_worker_prepare(&self->workers[k], &job));
    return qb_run_threads(threads, qb_worker_run, &job);
}

static void free_workers(void *object) {
    const cpu_engine *self = object;
    for (size_t k = 0; k < self->threads; k++)
        qb_arena_free(&self->workers[k].arena);
}

qb_status qb_cpu_engine(const qb_problem *problem, qb_device *device, qb_arena *arena,
                        qb_relay_engine **engine) {
    (void)device;
    const qb_relay_settings *settings = &problem->settings;
    const qb_instruction_set *set = qb_best_instruction_set(settings->widest_vectors);
    cpu_engine *self;
    QB_TAKE(arena, self, 1);
    self->engine = (qb_relay_engine){.decode = decode,
                                     .chunking = qb_host_chunking(settings->threads),
                                     .hardware = self->hardware};
    *engine = &self->engine;
    self->kernel = set->kernels[settings->precision];
    self->threads = settings->threads;
    snprintf(self->hardware, sizeof self->hardware, QB_DESCRIBE_CPU(set->name, self->threads));
    QB_TAKE(arena, self->workers, self->threads);
    QB_TRY(qb_arena_defer(arena, free_workers, self));
    return qb_cpu_layout_init(&self->layout, problem, self->kernel->lanes, arena);
}

qb_status qb_describe_cpu(qb_text *hardware) {
    const size_t threads = qb_usable_cores();
    return qb_text_append(hardware,
                          QB_DESCRIBE_CPU(qb_best_instruction_set(QB_VECTORS_ANY)->name, threads));
}
