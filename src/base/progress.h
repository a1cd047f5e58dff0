/* Progress reports and cancellation. A public call enters a qb_progress, and any code below it, on
 * any of the call's threads, then calls qb_poll in its long loops. The qb_progress is the thread's
 * own state, like the last error, so that no function has to pass it on. */
#ifndef QB_BASE_PROGRESS_H
#define QB_BASE_PROGRESS_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct qb_progress {
    struct qb_progress *outer; /* The larger work that this is a part of, or NULL. */
    atomic_bool stopped;
    bool hides_shots; /* The work decodes made-up shots, which are not the user's progress. */

    qb_progress_callback callback; /* May be NULL. */
    void *context;
    pthread_t reporter; /* The user's thread, which alone may run the callback. */
    double next_report;
    size_t num_shots;
    atomic_size_t shots_done;
} qb_progress;

/* The state for a public call that the present thread makes on `num_shots` shots. */
qb_progress qb_progress_of_call(qb_progress_callback callback, void *context, size_t num_shots);

qb_progress *qb_progress_current(void);

/* Makes `progress` the thread's current one, and returns the former, to be entered afterwards. */
qb_progress *qb_progress_enter(qb_progress *progress);

void qb_progress_add_shots(size_t shots);

/* Runs the user's callback if a report is due. Fails with QB_ERROR_CANCELLED if the user asks to
 * stop, or if another thread that shares the work has failed. It costs about one clock reading. */
qb_status qb_poll(void);

/* Polls at every 4,096th step of a loop whose steps are too short to poll at each. */
static inline qb_status qb_poll_at(size_t step) {
    return step % 4096 == 4095 ? qb_poll() : QB_OK;
}

/* Whether the user has given a callback that could cancel the present work. */
bool qb_can_be_cancelled(void);

#endif
