/* One call's shots and results. Back ends work in normal form; this translates for the user. */
#ifndef QB_DECODE_BATCH_H
#define QB_DECODE_BATCH_H

#include "decode/outcome.h"

typedef struct qb_batch {
    const qb_problem *problem;
    const uint8_t *shots;
    size_t num_shots, shot_bytes;
    qb_results results;
    qb_progress_callback progress;
    void *progress_context;
    double next_report;
    bool on_device; /* The shots and the results are device memory. */
} qb_batch;

/* The syndrome bit that the model's variables must explain. */
static inline bool qb_batch_syndrome(const qb_batch *batch, size_t shot, size_t detector) {
    return qb_bit(batch->shots + shot * batch->shot_bytes, detector) ^
           qb_bit(batch->problem->model->detector_offset, detector);
}

/* Any thread may deliver, in any order, once per shot. */
void qb_batch_deliver(const qb_batch *batch, size_t shot, const qb_outcome *outcome);

/* Cheap enough to call often, from the calling thread alone. Fails if the user cancels. */
qb_status qb_batch_report(qb_batch *batch, size_t shots_done);

#endif
