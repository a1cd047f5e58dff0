#include "base/progress.h"

#include "base/bits.h"
#include "base/clock.h"

static const double SECONDS_BETWEEN_REPORTS = 0.05;

static _Thread_local qb_progress *current;

qb_progress qb_progress_of_call(qb_progress_callback callback, void *context, size_t num_shots) {
    return (qb_progress){.callback = callback,
                         .context = context,
                         .reporter = pthread_self(),
                         .num_shots = num_shots};
}

qb_progress *qb_progress_current(void) {
    return current;
}

qb_progress *qb_progress_enter(qb_progress *progress) {
    qb_progress *former = current;
    current = progress;
    return former;
}

void qb_progress_add_shots(size_t shots) {
    for (qb_progress *each = current; each && !each->hides_shots; each = each->outer)
        if (each->callback)
            atomic_fetch_add_explicit(&each->shots_done, shots, memory_order_relaxed);
}

/* Shots that are decoded again after memory ran short are counted twice, hence the limit. */
static size_t shots_done(const qb_progress *self) {
    return qb_min(self->shots_done, self->num_shots);
}

static qb_status fail_as_cancelled(const qb_progress *self) {
    return QB_FAIL(QB_ERROR_CANCELLED, "cancelled after %zu shots", shots_done(self));
}

static qb_status report(qb_progress *self) {
    const double now = qb_seconds();
    if (now < self->next_report)
        return QB_OK;
    /* The first poll only starts the clock, so that a short call makes no report. */
    const bool due = self->next_report != 0;
    self->next_report = now + SECONDS_BETWEEN_REPORTS;
    if (!due || !self->callback(self->context, shots_done(self)))
        return QB_OK;
    /* The cancellation lasts, so that code which tries another way after a failure stops too. */
    self->stopped = true;
    return fail_as_cancelled(self);
}

qb_status qb_poll(void) {
    for (qb_progress *each = current; each; each = each->outer) {
        if (atomic_load_explicit(&each->stopped, memory_order_relaxed))
            return fail_as_cancelled(each);
        if (each->callback && pthread_equal(each->reporter, pthread_self()))
            QB_TRY(report(each));
    }
    return QB_OK;
}

bool qb_can_be_cancelled(void) {
    for (const qb_progress *each = current; each; each = each->outer)
        if (each->callback)
            return true;
    return false;
}
