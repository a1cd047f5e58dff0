/* A user's call to decode: the way from its shots to batches, and from their records to its
 * results.
 */
#ifndef QB_STAGE_CALL_H
#define QB_STAGE_CALL_H

#include "stage/pipeline.h"

typedef struct qb_call {
    qb_stage *stage;
    /* Where the shots and the results are. On a device, another library holds them, and the call
     * first goes through qb_prepare_device_call. */
    qb_space space;
    const uint8_t *shots; /* Not NULL, even for a model without detectors. */
    size_t num_shots;
    qb_results results;
    qb_array error_table; /* On a device, the table of results_operation.h. */
} qb_call;

static inline qb_record_layout qb_call_layout(const qb_call *call) {
    return qb_stage_layout(call->stage, call->results.errors || call->results.posteriors,
                           call->results.posteriors);
}

qb_status qb_run_call(qb_pipeline *pipeline, const qb_call *call);

/* Checks that the arrays are on the device, whose driver must have `adopt`. `error_table` starts as
 * {0}. The first call fills it, and later calls with the same device and model use it again. */
qb_status qb_prepare_device_call(qb_device *device, qb_array *error_table, qb_call *call);

/* Does that check for one more array, which may be NULL. */
qb_status qb_adopt_array(const qb_device *device, const char *name, const void *address);

/* ---- The two ends of a chunk's work, for callers that decode it in their own way ---- */

/* Gives a batch the call's shots from `first` on, and room for their records. */
qb_status qb_load_batch(const qb_call *call, size_t first, qb_batch *batch);

/* Writes a decoded batch's results, and returns when they are there. */
qb_status qb_write_results(const qb_call *call, size_t first, const qb_batch *batch);

#endif
