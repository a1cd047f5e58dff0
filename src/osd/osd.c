#include "osd/osd.h"

#include "osd/lsd.h"

typedef struct osd_stage {
    qb_stage stage;
    size_t threads, ready_solvers;
    /* One of these has a solver for each thread, and the other is NULL. */
    qb_osd_solver *solvers;
    qb_lsd_solver *localized;
    qb_turn turn; /* One batch at a time has all the solvers. */
    const qb_batch *batch;
} osd_stage;

static qb_status solve(const osd_stage *self, size_t thread, size_t shot) {
    return self->localized ? qb_lsd_solve(&self->localized[thread], self->batch, shot)
                           : qb_osd_solve(&self->solvers[thread], self->batch, shot);
}

/* Each solver that a batch of this size can use takes its memory, by solving the first shot. */
static qb_status rehearse(osd_stage *self) {
    for (; self->ready_solvers < qb_min(self->threads, self->batch->num_shots);
         self->ready_solvers++)
        QB_TRY(solve(self, self->ready_solvers, 0));
    return QB_OK;
}

static qb_status solve_shots(void *context, size_t thread, size_t first, size_t end) {
    const osd_stage *self = context;
    for (size_t shot = first; shot < end; shot++)
        QB_TRY(solve(self, thread, shot));
    if (self->batch->counts_progress)
        qb_progress_add_shots(end - first);
    return QB_OK;
}

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    osd_stage *self = (osd_stage *)stage;
    QB_TRY(qb_take_turn(&self->turn));
    self->batch = batch;
    const qb_status status =
        batch->queue->rehearses
            ? rehearse(self)
            : qb_parallel_for(self->threads, batch->num_shots, 1, solve_shots, self);
    qb_end_turn(&self->turn);
    return status;
}

static void free_solvers(void *object) {
    const osd_stage *self = object;
    for (size_t k = 0; k < self->threads; k++)
        if (self->localized)
            qb_lsd_solver_free(&self->localized[k]);
        else
            qb_osd_solver_free(&self->solvers[k]);
}

static qb_status make_solvers(osd_stage *self, qb_osd_settings settings, qb_arena *arena) {
    const qb_model *model = self->stage.model;
    const qb_precision precision = self->stage.precision;
    if (!qb_osd_is_localized(settings.method)) {
        QB_TAKE(arena, self->solvers, self->threads);
        for (size_t k = 0; k < self->threads; k++)
            self->solvers[k] =
                (qb_osd_solver){.model = model, .precision = precision, .settings = settings};
        return QB_OK;
    }
    qb_clusters clusters = {.model = model, .precision = precision};
    QB_TRY(qb_list_variables_of_detectors(model, arena, &clusters.variables_of));
    QB_TAKE(arena, self->localized, self->threads);
    for (size_t k = 0; k < self->threads; k++)
        self->localized[k] = (qb_lsd_solver){.settings = settings, .clusters = clusters};
    return QB_OK;
}

qb_status qb_osd_stage(const qb_stage *source, qb_osd_settings settings, size_t threads,
                       qb_arena *arena, qb_stage **stage) {
    osd_stage *self;
    QB_TAKE(arena, self, 1);
    self->stage = (qb_stage){.decode = decode,
                             .model = source->model,
                             .precision = source->precision,
                             .steps_per_unit = source->steps_per_unit,
                             .reads_posteriors = true,
                             .chunking = source->chunking};
    self->threads = threads;
    QB_TRY(make_solvers(self, settings, arena));
    *stage = &self->stage;
    return qb_arena_defer(arena, free_solvers, self);
}
