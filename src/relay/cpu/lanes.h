/* The shots that one thread has in flight: their syndromes, legs and best solutions. Sets of lanes
 * are bit masks. */
#ifndef QB_RELAY_CPU_LANES_H
#define QB_RELAY_CPU_LANES_H

#include "relay/cpu/layout.h"
#include "stage/batch.h"

enum { QB_MOST_LANES = 64 };

#define QB_FOR_EACH_LANE_IN(set, lane)                                                             \
    for (uint64_t rest_ = (set), lane; rest_ && ((lane) = (uint64_t)__builtin_ctzll(rest_), true); \
         rest_ &= rest_ - 1)

typedef struct qb_lane {
    uint32_t iteration; /* Within the present leg, whose number is history.legs. */
    qb_history history;
} qb_lane;

/* A variable that an iteration flipped in some lanes. */
typedef struct qb_flip {
    uint64_t lanes;
    size_t position;
} qb_flip;

typedef struct qb_lanes {
    const qb_cpu_layout *layout;
    uint64_t busy;
    uint64_t new_legs, new_shots; /* Those whose next iteration is their leg's, or shot's, first. */
    uint64_t *syndromes, *residuals; /* Per check. */
    qb_flip *flips;                  /* Room for one more than there are variables. */
    size_t num_flips;
    qb_lane lane[QB_MOST_LANES];
} qb_lanes;

/* Sets `layout` only if it succeeds. */
qb_status qb_lanes_init(qb_lanes *lanes, const qb_cpu_layout *layout, qb_arena *arena);

/* Puts consecutive shots into the lowest idle lanes. */
void qb_lanes_start(qb_lanes *lanes, const qb_batch *batch, size_t first_shot, size_t count);

/* After an iteration of `running`, takes their flips, ends the legs that are over and writes their
 * records. Returns the lanes whose shots are over, and in `improved` those that have a new best
 * answer, whose posteriors the caller then adds to the records. */
uint64_t qb_lanes_advance(qb_lanes *lanes, const qb_relay_settings *settings, const qb_batch *batch,
                          uint64_t running, uint64_t *improved);

#endif
