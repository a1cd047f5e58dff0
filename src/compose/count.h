/* A range of a seed's shots, to be sampled, decoded and counted. */
#ifndef QB_COMPOSE_COUNT_H
#define QB_COMPOSE_COUNT_H

#include "api/backend.h"
#include "sample/sampler.h"

typedef struct qb_experiment {
    const qb_sampler *sampler;
    uint64_t seed, first_shot;
    qb_counts *counts;
} qb_experiment;

/* Whether the caller's list has room for another failure. */
static inline bool qb_lists_failures(const qb_counts *counts) {
    return counts->failures < counts->failing_capacity;
}

/* Failures must come in order. `shot` counts from the first of the range. */
static inline void qb_note_failure(const qb_experiment *experiment, size_t shot) {
    qb_counts *counts = experiment->counts;
    if (qb_lists_failures(counts))
        counts->failing_shots[counts->failures] = experiment->first_shot + shot;
    counts->failures++;
}

/* The batch has an experiment in place of shots and results. `osds` is NULL for no OSD. */
qb_status qb_run_experiment(qb_engine *engine, qb_batch *batch, struct qb_osd *osds);

#endif
