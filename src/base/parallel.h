/* Shares work among threads. The threads live for one piece of work, so nothing is left running
 * between calls and a decoder keeps working in a forked child. */
#ifndef QB_BASE_PARALLEL_H
#define QB_BASE_PARALLEL_H

#include "base/progress.h"

typedef qb_status qb_thread_work(void *context, size_t thread);

/* Runs `work` on up to `threads` threads, of which the caller's is number 0. Fewer may start, so
 * each must take work until none is left. Once one fails, qb_poll fails on the others, and the
 * first failure is returned. */
qb_status qb_run_threads(size_t threads, qb_thread_work *work, void *context);

typedef qb_status qb_range_work(void *context, size_t thread, size_t first, size_t end);

/* Runs `work` on each run of `grain` items below `items`, and polls between the runs. */
qb_status qb_parallel_for(size_t threads, size_t items, size_t grain, qb_range_work *work,
                          void *context);

/* A lock that may be held for long, so its waiters keep polling. Starts as {0}. */
typedef struct qb_turn {
    atomic_bool taken;
} qb_turn;

qb_status qb_take_turn(qb_turn *turn);
void qb_end_turn(qb_turn *turn);

/* Gives the core up for a few dozen microseconds. */
void qb_nap(void);

#endif
