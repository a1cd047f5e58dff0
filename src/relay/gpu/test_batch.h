/* Made-up shots with room for their results, to test and to time a kernel. */
#ifndef QB_RELAY_GPU_TEST_BATCH_H
#define QB_RELAY_GPU_TEST_BATCH_H

#include "stage/batch.h"

/* Samples the model, and adds an error to every shot. */
qb_status qb_trial_shots(const qb_model *model, size_t count, qb_arena *arena, uint8_t **shots);

/* `in_full` adds the errors and the posteriors to the results. */
qb_status qb_trial_batch(const qb_problem *problem, const uint8_t *shots, size_t count,
                         bool in_full, qb_arena *arena, qb_batch *batch);

/* The name of a result in which two such batches differ, or NULL. */
const char *qb_trial_difference(const qb_batch *first, const qb_batch *second);

#endif
