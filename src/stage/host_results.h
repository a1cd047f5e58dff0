/* From the kernels' records to the caller's results on the host. */
#ifndef QB_STAGE_HOST_RESULTS_H
#define QB_STAGE_HOST_RESULTS_H

#include "relay/gpu/engine.h"
#include "compose/count.h"

qb_record_layout qb_lay_out_record(const qb_batch *batch);

/* A run of a batch's shots, decoded by one queue. */
typedef struct qb_chunk {
    size_t queue, first, shots;
    qb_record_layout record;
} qb_chunk;

/* In the queue's host buffer. */
static inline uint32_t *qb_record_at(const qb_gpu_engine *engine, const qb_chunk *chunk,
                                     size_t index) {
    return (uint32_t *)engine->outputs[chunk->queue].host.memory + QB_HEADER_WORDS +
           index * chunk->record.words;
}

/* The records must have been downloaded. With OSD, threads share them. */
qb_status qb_deliver_on_host(const qb_gpu_engine *engine, qb_batch *batch, const qb_chunk *chunk);

#endif
