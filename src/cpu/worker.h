/* One thread's part in a batch: it takes shots as its lanes fall idle, until none are left. */
#ifndef QB_CPU_WORKER_H
#define QB_CPU_WORKER_H

#include "cpu/kernel.h"

/* What the threads of one batch share. */
typedef struct qb_job {
    qb_batch *batch;
    const qb_cpu_kernel *kernel;
    const qb_cpu_layout *layout;
    size_t
        lanes_each; /* Fewer than the kernel's, if that spreads a small batch over the threads. */
    atomic_size_t shots_taken, shots_done;
    atomic_bool stop;
} qb_job;

/* Starts as {0}. Its memory is taken when first needed and serves later batches. */
typedef struct qb_worker {
    _Alignas(64) qb_arena arena;
    qb_lanes lanes;
    void *together, *alone;
} qb_worker;

/* The calling thread's worker also reports progress. Returns early if the job is stopped. */
qb_status qb_worker_run(qb_worker *worker, qb_job *job, bool reports);

#endif
