/* Decodes rounds as they arrive, for several shots in step. The shots' states stay on the host, and
 * hold only the rounds of one window. */
#ifndef QB_WINDOW_STREAM_H
#define QB_WINDOW_STREAM_H

#include "window/windows.h"

typedef struct qb_rolling {
    qb_windows *windows;
    qb_queue queue;
    qb_batch batch; /* Its records have the answers so far. */
    qb_window_step step;
    bool repeats, has_ended;
    size_t rounds_pushed, windows_done;
    uint32_t next_position; /* Of the next round's first detector. It wraps around. */
} qb_rolling;

/* Compiles and allocates all that the stream will need. It must not move, and lives in the arena.
 */
qb_status qb_rolling_init(qb_rolling *self, qb_windows *windows, size_t num_shots, size_t threads,
                          qb_arena *arena);

void qb_rolling_reset(qb_rolling *self);

/* The detectors of the next round, if it is or if it is not the last. */
size_t qb_rolling_round_size(const qb_rolling *self, bool is_last);

/* Takes a packed row of `num_detectors` events for each shot, and decodes any window that this
 * completes. After a failure, the stream is as it was before. */
qb_status qb_rolling_push(qb_rolling *self, const uint8_t *events, size_t num_detectors,
                          bool is_last);

size_t qb_rolling_committed_rounds(const qb_rolling *self);

#endif
