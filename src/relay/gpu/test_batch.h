/* Made-up shots with room for their results, to test and to time an engine. */
#ifndef QB_RELAY_GPU_TEST_BATCH_H
#define QB_RELAY_GPU_TEST_BATCH_H

#include "relay/engine.h"
#include "stage/pipeline.h"

typedef struct qb_test_batch {
    const qb_problem *problem;
    const uint8_t *shots;
    size_t num_shots;
    qb_results results;
} qb_test_batch;

/* Samples the model, and adds an error to every shot so that none is trivial. */
qb_status qb_test_shots(const qb_model *model, size_t count, qb_arena *arena, uint8_t **shots);

/* Makes room for every result field or, unless `per_error_fields`, for all but those. */
qb_status qb_test_batch_take_results(qb_test_batch *batch, bool per_error_fields, qb_arena *arena);

qb_status qb_test_batch_decode(const qb_test_batch *batch, qb_pipeline *pipeline,
                               qb_relay_engine *engine);

/* The name of a field of `actual` that differs from that of `expected`, or NULL. */
const char *qb_test_batch_difference(const qb_test_batch *actual, const qb_test_batch *expected);

#endif
