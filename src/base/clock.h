#ifndef QB_BASE_CLOCK_H
#define QB_BASE_CLOCK_H

#include <time.h>

/* A monotonic clock, in seconds. Only the difference between two readings has a meaning. */
static inline double qb_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
