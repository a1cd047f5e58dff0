/* One call's shots and results. Back ends work in normal form; this translates for the user. */
#ifndef QB_STAGE_BATCH_H
#define QB_STAGE_BATCH_H

#include "relay/outcome.h"

typedef struct qb_batch {
    const qb_problem *problem;
    const uint8_t *shots;
    size_t num_shots, shot_bytes;
    qb_results results;
    qb_progress_callback progress;
    void *progress_context;
    double next_report;
    size_t shots_before, shots_reported;    /* In the caller's call, of which this may be a part. */
    const struct qb_experiment *experiment; /* If not NULL, in place of shots and results. */
    bool on_device;                         /* The shots and the results are device memory. */
    const size_t *places;                   /* If not NULL, each shot's row in the results. */
    struct qb_osd *osds; /* One for each of the settings' threads, or NULL for no OSD. */
} qb_batch;

/* The syndrome bit that the model's variables must explain. */
static inline bool qb_batch_syndrome(const qb_batch *batch, size_t shot, size_t detector) {
    return qb_bit(batch->shots + shot * batch->shot_bytes, detector) ^
           qb_bit(batch->problem->model->detector_offset, detector);
}

/* Whether a shot that ends with so many solutions needs its outcome's posteriors. */
static inline bool qb_batch_needs_posteriors(const qb_batch *batch, uint32_t solutions) {
    return batch->results.posteriors || (batch->osds && !solutions);
}

/* Runs OSD if that is due. Any thread may deliver, under its own number below the settings'
 * threads, in any order, once per shot. */
qb_status qb_batch_deliver(const qb_batch *batch, size_t thread, size_t shot,
                           const qb_outcome *outcome);

/* Cheap enough to call often, from the calling thread alone. Fails if the user cancels. */
qb_status qb_batch_report(qb_batch *batch, size_t shots_done);

#endif
