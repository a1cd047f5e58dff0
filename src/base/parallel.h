/* Shares a batch's work among threads. They live for one job, so nothing is left running between
 * calls and a decoder keeps working in a forked child. */
#ifndef QB_BASE_PARALLEL_H
#define QB_BASE_PARALLEL_H

#include "stage/batch.h"

/* Each kind of job's own struct starts with this. */
typedef struct qb_job {
    /* Takes shots until none are left or `stop` is set. Thread 0 is the caller's, and reports. */
    qb_status (*work)(struct qb_job *job, size_t thread);
    qb_batch *batch;
    atomic_size_t shots_taken, shots_done;
    atomic_bool stop;
} qb_job;

qb_status qb_team_run(qb_job *job, size_t threads);

static inline bool qb_job_is_stopped(qb_job *job) {
    return atomic_load_explicit(&job->stop, memory_order_relaxed);
}

/* Does nothing on the other threads. */
static inline qb_status qb_job_report(qb_job *job, size_t thread) {
    return thread ? QB_OK
                  : qb_batch_report(job->batch,
                                    atomic_load_explicit(&job->shots_done, memory_order_relaxed));
}

#endif
