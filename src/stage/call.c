#include "stage/call.h"

#include "stage/device_results.h"
#include "stage/host_results.h"
#include "stage/results.h"

qb_status qb_adopt_array(const qb_device *device, const char *name, const void *address) {
    const qb_status status = address ? device->driver->adopt(device->gpu, address) : QB_OK;
    QB_REQUIRE(status == QB_OK, status, "%s: %s", name, qb_last_error());
    return QB_OK;
}

qb_status qb_prepare_device_call(qb_device *device, qb_array *error_table, qb_call *call) {
    const qb_model *model = call->stage->model;
    QB_TRY(qb_device_require_usable(device));
    QB_TRY(qb_adopt_array(device, "shots", model->num_detectors ? call->shots : NULL));
    for (const qb_field *field = QB_FIELDS; field < QB_FIELDS + QB_NUM_FIELDS; field++)
        QB_TRY(qb_adopt_array(device, field->name, qb_field_array(field, &call->results)));
    if (!error_table->device)
        QB_TRY(qb_share_error_table(device, model, error_table));
    call->error_table = *error_table;
    return QB_OK;
}

/* One thread copies slowly enough to leave a GPU idle between long batches. */
enum { COPIED_BYTES_AT_ONCE = 8 << 20 };

typedef struct copying {
    uint8_t *to;
    const uint8_t *from;
} copying;

static qb_status copy_range(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    const copying *self = context;
    memcpy(self->to + first, self->from + first, end - first);
    return QB_OK;
}

qb_status qb_load_batch(const qb_call *call, size_t first, qb_batch *batch) {
    const qb_model *model = call->stage->model;
    const uint8_t *events = call->shots + first * qb_event_bytes(model);
    const size_t bytes = batch->num_shots * qb_event_bytes(model);
    batch->space = call->space;
    batch->needs_prediction_only = !call->results.errors && !call->results.posteriors &&
                                   !call->results.weight && !call->results.gap;
    if (call->space == QB_ON_HOST && batch->queue->device) {
        /* A device can only read pinned memory at full speed, and the user's is not pinned. */
        QB_TRY(qb_batch_take_arrays(batch, model));
        return qb_parallel_for(qb_queue_threads(batch->queue), bytes, COPIED_BYTES_AT_ONCE,
                               copy_range, &(copying){batch->events.host, events});
    }
    batch->events = call->space == QB_ON_HOST ? (qb_array){(void *)events, 0, bytes}
                                              : (qb_array){NULL, (uintptr_t)events, bytes};
    return qb_batch_take_records(batch);
}

qb_status qb_write_results(const qb_call *call, size_t first, const qb_batch *batch) {
    if (call->space == QB_ON_HOST)
        return qb_write_host_results(call->stage, batch, first, &call->results);
    QB_TRY(qb_write_device_results(call->stage, call->error_table, batch, first, &call->results));
    return qb_queue_wait(batch->queue);
}

static qb_status decode_chunk(void *context, size_t first, qb_batch *batch) {
    const qb_call *call = context;
    QB_TRY(qb_load_batch(call, first, batch));
    QB_TRY(qb_stage_decode(call->stage, batch));
    return qb_write_results(call, first, batch);
}

qb_status qb_run_call(qb_pipeline *pipeline, const qb_call *call) {
    return qb_pipeline_run(pipeline, call->stage, qb_call_layout(call), call->num_shots,
                           decode_chunk, (void *)call);
}
