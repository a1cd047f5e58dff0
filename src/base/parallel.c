#include "base/parallel.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, POLL_NANOSECONDS = 20000000 };

typedef struct team {
    qb_job *job;
    pthread_mutex_t lock;
    pthread_cond_t member_left;
    size_t members_left;
    qb_status status; /* Of the first failure, on any thread. */
    char cause[QB_MESSAGE_BYTES];
} team;

typedef struct member {
    team *team;
    size_t index;
    pthread_t thread;
} member;

static void note(team *self, qb_status status) {
    if (status != QB_OK && !atomic_exchange(&self->job->stop, true)) {
        self->status = status;
        snprintf(self->cause, sizeof self->cause, "%s", qb_last_error());
    }
}

static void *work(void *argument) {
    const member *me = argument;
    note(me->team, me->team->job->work(me->team->job, me->index));
    pthread_mutex_lock(&me->team->lock);
    me->team->members_left++;
    pthread_cond_signal(&me->team->member_left);
    pthread_mutex_unlock(&me->team->lock);
    return NULL;
}

static bool wait_briefly(team *self, size_t members) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + POLL_NANOSECONDS) / NANOSECONDS;
    until.tv_nsec = (until.tv_nsec + POLL_NANOSECONDS) % NANOSECONDS;
    pthread_mutex_lock(&self->lock);
    if (self->members_left < members)
        pthread_cond_timedwait(&self->member_left, &self->lock, &until);
    const bool all_left = self->members_left == members;
    pthread_mutex_unlock(&self->lock);
    return all_left;
}

qb_status qb_team_run(qb_job *job, size_t count) {
    if (count == 1)
        return job->work(job, 0);
    qb_arena arena = {0};
    member *members;
    QB_TAKE(&arena, members, count - 1);
    team self = {job, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    size_t started = 0;
    /* If the system has no more threads to give, those already started do the work. */
    for (; started < count - 1; started++) {
        members[started] = (member){&self, started + 1};
        if (pthread_create(&members[started].thread, NULL, work, &members[started]) != 0)
            break;
    }
    note(&self, job->work(job, 0));
    /* Another thread's last shot may be a long one, so the user must still be able to cancel. */
    while (!wait_briefly(&self, started) && !qb_job_is_stopped(job))
        note(&self, qb_job_report(job, 0));
    while (started)
        pthread_join(members[--started].thread, NULL);
    pthread_cond_destroy(&self.member_left);
    pthread_mutex_destroy(&self.lock);
    qb_arena_free(&arena);
    QB_REQUIRE(self.status == QB_OK, self.status, "%s", self.cause);
    return QB_OK;
}
