#include "base/parallel.h"

#include "base/bits.h"
#include "base/memory.h"

#include <stdio.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, POLL_NANOSECONDS = 20000000, NAP_NANOSECONDS = 50000 };

typedef struct team {
    qb_thread_work *work;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t member_finished;
    size_t members_finished;
    qb_progress progress;
    qb_status status; /* Of the first failure, on any thread. */
    char cause[QB_MESSAGE_BYTES];
} team;

typedef struct member {
    team *team;
    size_t index;
    pthread_t thread;
} member;

static void note_failure(team *self, qb_status status) {
    if (status != QB_OK && !atomic_exchange(&self->progress.stopped, true)) {
        self->status = status;
        snprintf(self->cause, sizeof self->cause, "%s", qb_last_error());
    }
}

static void *run_member(void *argument) {
    const member *me = argument;
    team *self = me->team;
    qb_progress_enter(&self->progress);
    note_failure(self, self->work(self->context, me->index));
    pthread_mutex_lock(&self->lock);
    self->members_finished++;
    pthread_cond_signal(&self->member_finished);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Returns whether all the members have finished. */
static bool wait_briefly(team *self, size_t members) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + POLL_NANOSECONDS) / NANOSECONDS;
    until.tv_nsec = (until.tv_nsec + POLL_NANOSECONDS) % NANOSECONDS;
    pthread_mutex_lock(&self->lock);
    if (self->members_finished < members)
        pthread_cond_timedwait(&self->member_finished, &self->lock, &until);
    const bool all_finished = self->members_finished == members;
    pthread_mutex_unlock(&self->lock);
    return all_finished;
}

qb_status qb_run_threads(size_t threads, qb_thread_work *work, void *context) {
    if (threads <= 1)
        return work(context, 0);
    qb_arena arena = {0};
    member *members;
    QB_TAKE(&arena, members, threads - 1);
    team self = {work, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    self.progress.outer = qb_progress_enter(&self.progress);
    size_t started = 0;
    /* If the system has no more threads to give, those already started do the work. */
    for (; started < threads - 1; started++) {
        members[started] = (member){&self, started + 1};
        if (pthread_create(&members[started].thread, NULL, run_member, &members[started]) != 0)
            break;
    }
    note_failure(&self, work(context, 0));
    /* Another thread's last shot may be a long one, so the user must still be able to cancel. */
    while (!wait_briefly(&self, started) && !self.progress.stopped)
        note_failure(&self, qb_poll());
    while (started)
        pthread_join(members[--started].thread, NULL);
    qb_progress_enter(self.progress.outer);
    pthread_cond_destroy(&self.member_finished);
    pthread_mutex_destroy(&self.lock);
    qb_arena_free(&arena);
    QB_REQUIRE(self.status == QB_OK, self.status, "%s", self.cause);
    return QB_OK;
}

typedef struct loop {
    qb_range_work *work;
    void *context;
    size_t items, grain;
    atomic_size_t taken;
} loop;

static qb_status take_ranges(void *context, size_t thread) {
    loop *self = context;
    for (size_t first; (first = atomic_fetch_add(&self->taken, self->grain)) < self->items;) {
        QB_TRY(qb_poll());
        QB_TRY(self->work(self->context, thread, first, qb_min(first + self->grain, self->items)));
    }
    return QB_OK;
}

qb_status qb_parallel_for(size_t threads, size_t items, size_t grain, qb_range_work *work,
                          void *context) {
    if (items <= grain)
        return items ? work(context, 0, 0, items) : QB_OK;
    loop self = {work, context, items, grain};
    return qb_run_threads(qb_min(threads, qb_divide_up(items, grain)), take_ranges, &self);
}

void qb_nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

qb_status qb_take_turn(qb_turn *turn) {
    while (atomic_exchange(&turn->taken, true)) {
        QB_TRY(qb_poll());
        qb_nap();
    }
    return QB_OK;
}

void qb_end_turn(qb_turn *turn) {
    atomic_store(&turn->taken, false);
}
