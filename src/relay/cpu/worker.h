/* One thread's part in a batch: it takes shots as its lanes fall idle, until none are left. */
#ifndef QB_RELAY_CPU_WORKER_H
#define QB_RELAY_CPU_WORKER_H

#include "relay/cpu/kernel.h"
#include "base/parallel.h"

/* Starts as {0}. Its memory is taken when first needed and serves later batches. */
typedef struct qb_worker {
    _Alignas(64) qb_arena arena;
    qb_lanes lanes;
    void *across_shots, *within_shot;
} qb_worker;

/* What the threads of one batch share. */
typedef struct qb_cpu_job {
    qb_job job;
    qb_worker *workers;
    const qb_cpu_kernel *kernel;
    const qb_cpu_layout *layout;
    /* Fewer than the kernel's, if that spreads a small batch over the threads. */
    size_t lanes_each;
} qb_cpu_job;

/* The work of a qb_cpu_job. */
qb_status qb_worker_run(qb_job *job, size_t thread);

#endif
