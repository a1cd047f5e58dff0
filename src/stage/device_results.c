#include "stage/device_results.h"

#include "device/operation.h"
#include "stage/results.h"
#include "stage/results_operation.h"

QB_DEFINE_OPERATION(WRITE_FIELD, results, .output_in_any_order = false);

typedef struct call {
    qb_stage *stage;
    qb_array error_table;
    const uint8_t *shots;
    const qb_results *results;
} call;

static qb_status adopt(const qb_device *device, const char *name, const void *address) {
    const qb_status status = address ? device->driver->adopt(device->gpu, address) : QB_OK;
    QB_REQUIRE(status == QB_OK, status, "%s: %s", name, qb_last_error());
    return QB_OK;
}

static qb_status make_error_table(qb_device *device, const qb_model *model, qb_arena *arena,
                                  qb_array *table) {
    const size_t offset_bytes = qb_bytes_for(model->num_observables);
    qb_error_entry *errors;
    QB_TAKE(arena, errors, model->num_errors + qb_divide_up(offset_bytes, sizeof *errors));
    for (size_t error = 0; error < model->num_errors; error++)
        errors[error] = (qb_error_entry){model->error_llrs[error], QB_STANDS_FOR_NO_VARIABLE,
                                         qb_bit(model->error_offset, error)};
    for (uint32_t v = 0; v < model->num_variables; v++)
        errors[model->likeliest_errors[v]].variable = v;
    memcpy(errors + model->num_errors, model->observable_offset, offset_bytes);
    *table = (qb_array){errors, 0, model->num_errors * sizeof *errors + offset_bytes};
    const qb_status status = qb_device_share(device, "the model's errors", table);
    table->host = NULL;
    return status;
}

/* The rows of a batch's shots in one of the caller's arrays. */
static qb_array rows_of(const void *array, size_t row_bytes, size_t first, const qb_batch *batch) {
    return (qb_array){NULL, (uintptr_t)array + first * row_bytes, batch->num_shots * row_bytes};
}

static qb_status write_field(const call *self, unsigned index, size_t first,
                             const qb_batch *batch) {
    const qb_stage *stage = self->stage;
    const qb_field *field = &QB_FIELDS[index];
    const void *array = qb_field_array(field, self->results);
    if (!array)
        return QB_OK;
    const size_t row_bytes = qb_field_bytes(field, stage->model);
    const qb_results_numbers numbers = {stage->steps_per_unit,
                                        batch->layout,
                                        index,
                                        (u32)(row_bytes / field->entry_bytes),
                                        (u32)stage->model->num_errors,
                                        stage->precision};
    const qb_operation_call writing = {
        &WRITE_FIELD,
        batch->num_shots * numbers.items_per_shot,
        &numbers,
        {[QB_BUFFER_TABLES] = self->error_table,
         [QB_BUFFER_INPUT] = batch->records,
         [QB_BUFFER_OUTPUT] = rows_of(array, row_bytes, first, batch)},
        index + (index == QB_FIELD_posteriors ? QB_NUM_FIELDS * stage->precision : 0)};
    return qb_run_operation(batch->queue, QB_ON_DEVICE, &writing);
}

static qb_status decode_chunk(void *context, size_t first, qb_batch *batch) {
    const call *self = context;
    batch->space = QB_ON_DEVICE;
    batch->events = rows_of(self->shots, qb_event_bytes(self->stage->model), first, batch);
    QB_TRY(qb_batch_take_records(batch));
    QB_TRY(qb_stage_decode(self->stage, batch));
    for (unsigned index = 0; index < QB_NUM_FIELDS; index++)
        QB_TRY(write_field(self, index, first, batch));
    return qb_queue_wait(batch->queue);
}

qb_status qb_decode_device_arrays(qb_pipeline *pipeline, qb_stage *stage, qb_array *error_table,
                                  const uint8_t *shots, size_t num_shots,
                                  const qb_results *results) {
    qb_device *device = pipeline->device;
    QB_TRY(qb_device_require_usable(device));
    QB_TRY(adopt(device, "shots", stage->model->num_detectors ? shots : NULL));
    for (const qb_field *field = QB_FIELDS; field < QB_FIELDS + QB_NUM_FIELDS; field++)
        QB_TRY(adopt(device, field->name, qb_field_array(field, results)));
    if (!error_table->device) {
        qb_arena arena = {0};
        const qb_status status = make_error_table(device, stage->model, &arena, error_table);
        qb_arena_free(&arena);
        QB_TRY(status);
    }
    return qb_pipeline_run(pipeline, stage,
                           qb_stage_layout(stage, results->errors, results->posteriors), num_shots,
                           decode_chunk, &(call){stage, *error_table, shots, results});
}
