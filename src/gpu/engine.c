#include "gpu/engine.h"

#include "gpu/pipeline.h"
#include "gpu/source.h"

#include <stdlib.h>

static void destroy(qb_engine *engine) {
    qb_gpu_engine *self = (qb_gpu_engine *)engine;
    if (self->gpu) {
        qb_pipeline_release(self);
        for (size_t id = 0; id < QB_TABLE_COUNT; id++)
            self->driver->release(self->gpu, self->tables[id]);
        self->driver->close(self->gpu);
    }
    qb_arena_free(&self->arena);
}

static qb_status upload_tables(qb_gpu_engine *self, const qb_gpu_table *tables) {
    for (size_t id = 0; id < QB_TABLE_COUNT; id++) {
        QB_TRY(self->driver->allocate(self->gpu, tables[id].bytes, &self->tables[id]));
        QB_TRY(self->driver->upload(self->gpu, 0, self->tables[id], tables[id].data,
                                    tables[id].bytes));
        QB_TRY(self->driver->wait(self->gpu, 0));
    }
    return QB_OK;
}

static qb_status prepare(qb_gpu_engine *self, const qb_problem *problem, qb_arena *scratch,
                         qb_text *defines) {
    qb_gpu_limits limits;
    qb_plan plan;
    qb_gpu_table tables[QB_TABLE_COUNT];
    QB_TRY(
        self->driver->open(&self->gpu, &limits, self->engine.device, sizeof self->engine.device));
    QB_TRY(qb_plan_init(&plan, problem, &limits, scratch));
    QB_TRY(qb_make_tables(problem, &plan, scratch, tables));
    QB_TRY(qb_write_defines(problem, &plan, defines));
    QB_TRY(self->driver->build(self->gpu, defines->items, qb_resident_source, plan.shape.threads,
                               plan.local_bytes, &self->resident_groups));
    QB_TAKE(&self->arena, self->posteriors, problem->model->num_variables);
    QB_TRY(upload_tables(self, tables));
    return qb_pipeline_prepare(self);
}

qb_status qb_gpu_engine_create(const qb_gpu_driver *driver, const qb_problem *problem,
                               qb_engine **engine) {
    qb_gpu_engine *self;
    QB_NEW(self);
    self->engine = (qb_engine){.decode = qb_pipeline_decode, .destroy = destroy};
    self->driver = driver;
    *engine = &self->engine;
    qb_arena scratch = {0};
    qb_text defines = {0};
    const qb_status status = prepare(self, problem, &scratch, &defines);
    qb_arena_free(&scratch);
    free(defines.items);
    return status;
}
