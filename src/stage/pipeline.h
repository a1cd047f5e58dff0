/* A pipeline cuts a call's shots into chunks, each of which becomes a batch on one of its queues.
 * With a device, each queue has a thread, so that one chunk's copies and its slowest shots overlap
 * the others' decoding. */
#ifndef QB_STAGE_PIPELINE_H
#define QB_STAGE_PIPELINE_H

#include "stage/stage.h"

typedef struct qb_pipeline {
    qb_device *device; /* NULL if there is only the host. */
    qb_queue queues[QB_GPU_QUEUES];
} qb_pipeline;

/* `threads` is how many the work may use on the host. The arena releases the queues' memory, and
 * must do so before the device closes. */
qb_status qb_pipeline_create(qb_device *device, size_t threads, qb_arena *arena,
                             qb_pipeline **pipeline);

/* Deals with the shots from `first` on. It gets a batch with no arrays yet, and must be done with
 * the queue on return. After QB_ERROR_MEMORY it is called again for the same shots in smaller
 * batches, so it must add to no totals until nothing more can fail. */
typedef qb_status qb_chunk_work(void *context, size_t first, qb_batch *batch);

/* Runs `work` on all the shots, in chunks that suit `stage` with records of `layout`. */
qb_status qb_pipeline_run(qb_pipeline *pipeline, const qb_stage *stage, qb_record_layout layout,
                          size_t num_shots, qb_chunk_work *work, void *context);

#endif
