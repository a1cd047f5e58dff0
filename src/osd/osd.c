#include "osd/osd.h"

typedef struct osd_stage {
    qb_stage stage;
    size_t threads;
    qb_osd_solver *solvers; /* One for each thread. */
    qb_turn turn;           /* One batch at a time has all the solvers. */
    const qb_batch *batch;
} osd_stage;

static qb_status solve_shots(void *context, size_t thread, size_t first, size_t end) {
    const osd_stage *self = context;
    for (size_t shot = first; shot < end; shot++)
        QB_TRY(qb_osd_solve(&self->solvers[thread], self->batch, shot));
    if (self->batch->counts_progress)
        qb_progress_add_shots(end - first);
    return QB_OK;
}

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    osd_stage *self = (osd_stage *)stage;
    QB_TRY(qb_take_turn(&self->turn));
    self->batch = batch;
    const qb_status status = qb_parallel_for(self->threads, batch->num_shots, 1, solve_shots, self);
    qb_end_turn(&self->turn);
    return status;
}

static void free_solvers(void *object) {
    const osd_stage *self = object;
    for (size_t k = 0; k < self->threads; k++)
        qb_osd_solver_free(&self->solvers[k]);
}

qb_status qb_osd_stage(const qb_stage *source, qb_osd_settings settings, size_t threads,
                       qb_arena *arena, qb_stage **stage) {
    osd_stage *self;
    QB_TAKE(arena, self, 1);
    QB_TAKE(arena, self->solvers, threads);
    self->stage = (qb_stage){.decode = decode,
                             .model = source->model,
                             .precision = source->precision,
                             .steps_per_unit = source->steps_per_unit,
                             .reads_posteriors = true,
                             .chunking = source->chunking};
    self->threads = threads;
    for (size_t k = 0; k < threads; k++)
        self->solvers[k] = (qb_osd_solver){
            .model = source->model, .precision = source->precision, .settings = settings};
    *stage = &self->stage;
    return qb_arena_defer(arena, free_solvers, self);
}
