/* One thread's part in a batch: it takes shots as its lanes fall idle, until none are left. */
#ifndef QB_RELAY_CPU_WORKER_H
#define QB_RELAY_CPU_WORKER_H

#include "relay/cpu/kernel.h"

/* One thread's state, which starts as {0}. Its memory is allocated when first needed, and is kept
 * for later batches. */
typedef struct qb_worker {
    _Alignas(64) qb_arena arena;
    qb_lanes lanes;
    void *across_shots, *within_shot; /* The states of the kernel's two methods. */
} qb_worker;

/* What the threads of one batch share. */
typedef struct qb_cpu_job {
    const qb_problem *problem;
    const qb_batch *batch;
    qb_worker *workers;
    const qb_cpu_kernel *kernel;
    const qb_cpu_layout *layout;
    /* The lanes that each worker fills: fewer than the kernel has, if that spreads a small batch
     * over the threads. */
    size_t lanes_each;
    qb_array race_board;
    atomic_size_t shots_taken;
} qb_cpu_job;

/* Allocates all that the worker could need for the job's problem. */
qb_status qb_worker_prepare(qb_worker *worker, const qb_cpu_job *job);

/* Runs one thread's worker until the batch has no shots left. The context is a qb_cpu_job. */
qb_thread_work qb_worker_run;

#endif
