#include "stage/stage.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "records are read both as words and as bytes, and are shared with GPUs");

/* A batch ends with its slowest shots running on their own, so batches on the host are long. */
enum { HOST_SHOTS = 1 << 20, HOST_BYTES_PER_THREAD = 64 << 20, MOST_HOST_BYTES = 1 << 30 };

static qb_status decode_by_way_of_host(qb_stage *stage, const qb_batch *batch) {
    qb_queue *queue = batch->queue;
    qb_batch moved = *batch;
    moved.space = QB_ON_HOST;
    QB_TRY(qb_queue_take(queue, QB_ON_HOST, batch->events.bytes, &moved.events));
    QB_TRY(qb_queue_take(queue, QB_ON_HOST, batch->records.bytes, &moved.records));
    QB_TRY(qb_queue_download(queue, moved.events));
    if (batch->priors.bytes) {
        QB_TRY(qb_queue_take(queue, QB_ON_HOST, batch->priors.bytes, &moved.priors));
        QB_TRY(qb_queue_download(queue, moved.priors));
    }
    if (stage->reads_posteriors)
        QB_TRY(qb_queue_download(queue, moved.records));
    QB_TRY(qb_queue_wait(queue));
    QB_TRY(stage->decode(stage, &moved));
    QB_TRY(qb_queue_upload(queue, moved.records));
    /* The upload reads scratch memory that is about to be given back. */
    return qb_queue_wait(queue);
}

static qb_status decode_by_way_of_device(qb_stage *stage, const qb_batch *batch) {
    qb_queue *queue = batch->queue;
    qb_batch moved = *batch;
    moved.space = QB_ON_DEVICE;
    QB_TRY(qb_batch_copy_to_device(&moved));
    QB_TRY(stage->decode(stage, &moved));
    return qb_queue_fetch(queue, QB_ON_DEVICE, &moved.records);
}

qb_status qb_batch_copy_to_device(qb_batch *batch) {
    qb_queue *queue = batch->queue;
    QB_TRY(qb_queue_take(queue, QB_ON_DEVICE, batch->events.bytes, &batch->events));
    QB_TRY(qb_queue_take(queue, QB_ON_DEVICE, batch->records.bytes, &batch->records));
    QB_TRY(qb_queue_upload(queue, batch->events));
    if (!batch->priors.bytes)
        return QB_OK;
    QB_TRY(qb_queue_take(queue, QB_ON_DEVICE, batch->priors.bytes, &batch->priors));
    return qb_queue_upload(queue, batch->priors);
}

qb_status qb_stage_decode_in(qb_space space, qb_stage *stage, const qb_batch *batch) {
    const qb_queue_mark mark = batch->queue->mark;
    const qb_status status = space == batch->space ? stage->decode(stage, batch)
                             : space == QB_ON_HOST ? decode_by_way_of_host(stage, batch)
                                                   : decode_by_way_of_device(stage, batch);
    batch->queue->mark = mark;
    return status;
}

qb_status qb_stage_decode(qb_stage *stage, const qb_batch *batch) {
    return qb_stage_decode_in(stage->takes_device_batches ? batch->space : QB_ON_HOST, stage,
                              batch);
}

qb_record_layout qb_stage_layout(const qb_stage *stage, bool variables, bool posteriors) {
    const qb_model *model = stage->model;
    qb_record_layout layout = {0};
    size_t words = QB_RECORD_OBSERVABLES + qb_divide_up(model->num_observables, 32);
    if (variables) {
        layout.variables_at = (u32)words;
        words += qb_divide_up(model->num_variables, 32);
    }
    if (posteriors) {
        /* Even numbers of words keep doubles aligned in every record. */
        layout.posteriors_at = (u32)qb_round_up(words, 2);
        words = layout.posteriors_at +
                2 * qb_divide_up(model->num_variables * qb_scalar_bytes(stage->precision), 8);
    }
    layout.words = (u32)words;
    return layout;
}

size_t qb_stage_batch_shots(const qb_stage *stage, qb_record_layout layout) {
    const size_t widest = qb_max(qb_max(qb_event_bytes(stage->model), qb_record_bytes(layout)),
                                 stage->scratch_bytes_per_shot);
    return qb_max(1, qb_min(stage->chunking.shots, stage->chunking.bytes / widest));
}

qb_chunking qb_host_chunking(size_t threads) {
    return (qb_chunking){1, HOST_SHOTS, qb_min(threads * HOST_BYTES_PER_THREAD, MOST_HOST_BYTES)};
}
