/* One thread's part in a batch: it takes shots as its lanes fall idle, until none are left.
 * The shots that it then still holds are mostly long ones, and threads hold very unequal amounts of
 * them. So each thread parks its last few, and all threads share the work of finishing those. */
#ifndef QB_RELAY_CPU_WORKER_H
#define QB_RELAY_CPU_WORKER_H

#include "relay/cpu/kernel.h"

enum { QB_MOST_PARKED = 8 };

/* A shot that is between legs, and waits for any thread to go on with it. */
typedef struct qb_parked_shot {
    qb_lane lane;
    char *posteriors;
} qb_parked_shot;

/* One thread's state, which starts as {0}. Its memory is allocated when first needed, and is kept
 * for later batches. */
typedef struct qb_worker {
    _Alignas(64) qb_arena arena;
    qb_lanes lanes;
    void *across_shots, *within_shot; /* The states of the kernel's two methods. */
    qb_parked_shot parked[QB_MOST_PARKED];
    atomic_size_t num_parked, num_resumed;
} qb_worker;

/* What the threads of one batch share. */
typedef struct qb_cpu_job {
    const qb_problem *problem;
    const qb_batch *batch;
    qb_worker *workers;
    const qb_cpu_kernel *kernel;
    const qb_cpu_layout *layout;
    size_t threads;
    qb_array race_board;
    atomic_size_t shots_taken;
    atomic_size_t may_park; /* The threads that have started and may yet park a shot. */
} qb_cpu_job;

/* Readies a worker for a job, before any thread runs. In a rehearsal it also allocates all that the
 * worker could need. */
qb_status qb_worker_prepare(qb_worker *worker, const qb_cpu_job *job);

/* Runs one thread's worker until the batch has no shots left. The context is a qb_cpu_job. */
qb_thread_work qb_worker_run;

#endif
