/* Runs workers on threads. The threads live for one batch, so nothing is left running between calls
 * and a decoder keeps working in a forked child. */
#ifndef QB_CPU_TEAM_H
#define QB_CPU_TEAM_H

#include "cpu/worker.h"

/* The first worker runs on the calling thread. */
qb_status qb_team_run(qb_worker *workers, size_t count, qb_job *job);

#endif
