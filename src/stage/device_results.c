#include "stage/device_results.h"

#include "device/operation.h"
#include "stage/results.h"
#include "stage/results_operation.h"

QB_DEFINE_OPERATION(WRITE_FIELD, results, .takes_any_input = false);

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

qb_status qb_share_error_table(qb_device *device, const qb_model *model, qb_array *table) {
    qb_arena arena = {0};
    const qb_status status = make_error_table(device, model, &arena, table);
    qb_arena_free(&arena);
    return status;
}

qb_status qb_write_device_results(const qb_stage *stage, qb_array error_table,
                                  const qb_batch *batch, size_t first, const qb_results *results) {
    for (unsigned index = 0; index < QB_NUM_FIELDS; index++) {
        const qb_field *field = &QB_FIELDS[index];
        const uintptr_t array = (uintptr_t)qb_field_array(field, results);
        const size_t row_bytes = qb_field_bytes(field, stage->model);
        const qb_results_numbers numbers = {stage->steps_per_unit,
                                            batch->layout,
                                            index,
                                            (u32)(row_bytes / field->entry_bytes),
                                            (u32)stage->model->num_errors,
                                            stage->precision};
        const qb_operation_call writing = {
            &WRITE_FIELD,
            array ? batch->num_shots * numbers.items_per_shot : 0,
            &numbers,
            {error_table,
             batch->records,
             {NULL, array + first * row_bytes, batch->num_shots * row_bytes}},
            .variant =
                index + (index == QB_FIELD_posteriors ? QB_NUM_FIELDS * stage->precision : 0)};
        QB_TRY(qb_run_operation(batch->queue, QB_ON_DEVICE, &writing));
    }
    return QB_OK;
}
