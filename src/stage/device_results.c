#include "stage/device_results.h"

#include "device/build.h"
#include "relay/gpu/scalars.h"
#include "relay/gpu/sources.h"

enum { DELIVERY_GROUPS_PER_UNIT = 8 };

/* An entry per error, and then the packed offset of the observables. */
static qb_status upload_delivery_tables(qb_gpu_engine *engine, const qb_model *model,
                                        qb_arena *arena) {
    qb_error_entry *errors;
    const size_t bytes = model->num_errors * sizeof *errors;
    const size_t offset_bytes = qb_bytes_for(model->num_observables);
    QB_TAKE(arena, errors, model->num_errors);
    for (size_t error = 0; error < model->num_errors; error++)
        errors[error] = (qb_error_entry){(qb_double_view){model->error_llrs[error]}.bits, QB_NONE,
                                         qb_bit(model->error_offset, error)};
    for (uint32_t v = 0; v < model->num_variables; v++)
        errors[model->likeliest_errors[v]].variable = v;
    if (!engine->delivery.tables)
        QB_TRY(qb_gpu_allocate(engine, bytes + offset_bytes + 1, "the model's errors",
                               &engine->delivery.tables));
    QB_TRY(qb_gpu_write(engine, engine->delivery.tables, 0, errors, bytes));
    return qb_gpu_write(engine, engine->delivery.tables, bytes, model->observable_offset,
                        offset_bytes);
}

static qb_status build_delivery(qb_gpu_engine *engine, const qb_problem *problem) {
    qb_arena arena = {0};
    const qb_status status = upload_delivery_tables(engine, problem->model, &arena);
    qb_arena_free(&arena);
    QB_TRY(status);
    return qb_gpu_build_helper(engine, qb_deliver_source, problem->settings.precision,
                               &engine->delivery);
}

qb_status qb_prepare_device_delivery(qb_gpu_engine *engine, const qb_batch *batch) {
    const qb_results *results = &batch->results;
    const struct {
        const char *name;
        const void *address;
    } arrays[] = {{"shots", batch->shot_bytes ? batch->shots : NULL},
                  {"observables", results->observables},
                  {"errors", results->errors},
                  {"posteriors", results->posteriors},
                  {"converged", results->converged},
                  {"iterations", results->iterations},
                  {"legs", results->legs},
                  {"weight", results->weight},
                  {"solutions", results->solutions},
                  {"gap", results->gap}};
    for (size_t k = 0; k < QB_COUNT_OF(arrays); k++) {
        const qb_status status =
            arrays[k].address ? engine->driver->adopt(engine->gpu, arrays[k].address) : QB_OK;
        QB_REQUIRE(status == QB_OK, status, "%s: %s", arrays[k].name, qb_last_error());
    }
    return engine->delivery.kernel ? QB_OK : build_delivery(engine, batch->problem);
}

qb_status qb_deliver_on_device(const qb_gpu_engine *engine, const qb_batch *batch,
                               const qb_chunk *chunk) {
    const qb_problem *problem = batch->problem;
    const qb_results *results = &batch->results;
    const qb_deliver_numbers numbers = {.observables = (uintptr_t)results->observables,
                                        .errors = (uintptr_t)results->errors,
                                        .posteriors = (uintptr_t)results->posteriors,
                                        .converged = (uintptr_t)results->converged,
                                        .iterations = (uintptr_t)results->iterations,
                                        .legs = (uintptr_t)results->legs,
                                        .weight = (uintptr_t)results->weight,
                                        .solutions = (uintptr_t)results->solutions,
                                        .gap = (uintptr_t)results->gap,
                                        .first_shot = chunk->first,
                                        .steps_per_unit = (float)problem->steps_per_unit,
                                        .num_shots = (unsigned)chunk->shots,
                                        .num_observables =
                                            (unsigned)problem->model->num_observables,
                                        .num_errors = (unsigned)problem->model->num_errors,
                                        .record = chunk->record};
    const qb_gpu_launch launch = {engine->delivery.kernel,
                                  engine->info.limits.units * DELIVERY_GROUPS_PER_UNIT,
                                  {[QB_BUFFER_TABLES] = engine->delivery.tables,
                                   [QB_BUFFER_OUTPUT] = engine->outputs[chunk->queue].device},
                                  &numbers,
                                  sizeof numbers};
    return engine->driver->launch(engine->gpu, chunk->queue, &launch);
}
