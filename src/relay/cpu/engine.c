/* The cpu back end. */
#include "base/cores.h"
#include "relay/cpu/machine.h"
#include "relay/cpu/worker.h"
#include "api/backend.h"

#include <stdio.h>

/* Shots times edges that repay starting a thread. */
enum { WORK_PER_THREAD = 1 << 15 };

typedef struct cpu_engine {
    qb_engine engine;
    qb_arena arena;
    const qb_cpu_kernel *kernel;
    qb_cpu_layout layout;
    size_t threads;
    qb_worker *workers;
} cpu_engine;

static qb_status decode(qb_engine *engine, qb_batch *batch) {
    cpu_engine *self = (cpu_engine *)engine;
    const size_t shots_per_thread =
        qb_divide_up(WORK_PER_THREAD, batch->problem->model->num_edges + 64);
    const size_t threads = qb_max(1, qb_min(self->threads, batch->num_shots / shots_per_thread));
    qb_cpu_job job = {{qb_worker_run, batch},
                      self->workers,
                      self->kernel,
                      &self->layout,
                      qb_min(self->kernel->lanes, qb_divide_up(batch->num_shots, threads))};
    return qb_team_run(&job.job, threads);
}

static void destroy(qb_engine *engine) {
    cpu_engine *self = (cpu_engine *)engine;
    for (size_t k = 0; self->workers && k < self->threads; k++)
        qb_arena_free(&self->workers[k].arena);
    qb_arena_free(&self->arena);
}

#define DESCRIPTION(set, threads)                                                                  \
    "%s, %zu thread%s", (set)->name, threads, (threads) == 1 ? "" : "s"

static qb_status create(const qb_problem *problem, qb_engine **engine) {
    const qb_settings *settings = &problem->settings;
    const qb_instruction_set *set = qb_best_instruction_set(settings->widest_vectors);
    cpu_engine *self;
    QB_NEW(self);
    self->engine = (qb_engine){.decode = decode, .destroy = destroy};
    *engine = &self->engine;
    self->kernel = set->kernels[settings->precision];
    self->threads = settings->threads;
    snprintf(self->engine.device, sizeof self->engine.device, DESCRIPTION(set, self->threads));
    QB_TAKE(&self->arena, self->workers, self->threads);
    return qb_cpu_layout_init(&self->layout, problem, self->kernel->lanes, &self->arena);
}

static qb_status probe(qb_text *devices) {
    const size_t threads = qb_usable_cores();
    return qb_text_append(devices, DESCRIPTION(qb_best_instruction_set(QB_VECTORS_ANY), threads));
}

const qb_backend qb_cpu_backend = {.name = "cpu", .probe = probe, .create = create};
