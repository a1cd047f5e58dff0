/* A small batch lasts as long as its slowest shot. Where the usual kernel puts several groups on a
 * unit, a second engine with one wide group on each finishes that shot sooner. */
#ifndef QB_RELAY_GPU_LOW_LATENCY_H
#define QB_RELAY_GPU_LOW_LATENCY_H

#include "api/backend.h"

struct qb_gpu_engine;

/* Starts as {0}, which never takes a batch. */
typedef struct qb_wide {
    const qb_problem *problem;
    size_t threads, most_shots, small_batches;
    qb_engine *engine;
} qb_wide;

qb_wide qb_wide_for(const struct qb_gpu_engine *usual, const qb_problem *problem);

/* The engine that should take the batch: the usual one, or its wide one. */
qb_status qb_choose_engine(struct qb_gpu_engine *usual, const qb_batch *batch, qb_engine **chosen);

void qb_wide_release(qb_wide *wide);

#endif
