/* The shots that one thread is decoding: their syndromes, legs and best solutions. A lane is one
 * element of the processor's vectors, and each shot has a lane to itself. A set of lanes is a bit
 * mask. layout.h explains the variables' positions. */
#ifndef QB_RELAY_CPU_LANES_H
#define QB_RELAY_CPU_LANES_H

#include "relay/cpu/layout.h"
#include "stage/batch.h"

enum { QB_MOST_LANES = 64 };

#define QB_FOR_EACH_LANE_IN(set, lane)                                                             \
    for (uint64_t rest_ = (set), lane; rest_ && ((lane) = (uint64_t)__builtin_ctzll(rest_), true); \
         rest_ &= rest_ - 1)

typedef struct qb_lane {
    uint32_t iteration; /* Counted from the start of the present leg. */
    uint32_t leg;
    qb_history history;
    const uint32_t *priors; /* The shot's own row of priors, or NULL. */
} qb_lane;

/* A variable that the last iteration flipped, and the set of lanes in which it did so. */
typedef struct qb_flip {
    uint64_t lanes;
    size_t position;
} qb_flip;

typedef struct qb_lanes {
    const qb_cpu_layout *layout;
    /* The lanes that hold a shot. */
    uint64_t busy;
    /* The lanes whose next iteration is the first of a leg, and those where it is the first of a
     * shot. */
    uint64_t new_legs, new_shots;
    /* For each check, the lanes in which it fired, and the lanes in which the flips leave it
     * unexplained. */
    uint64_t *syndromes, *residuals;
    /* This has room for every variable and one more, because the sweep writes an entry before it
     * knows whether to keep it. */
    qb_flip *flips;
    size_t num_flips;
    qb_prior_layout prior_layout;
    uint32_t *race_board; /* The batch's, which all threads share. */
    qb_lane lane[QB_MOST_LANES];
} qb_lanes;

/* Sets lanes->layout only on success, so that member tells whether the lanes are ready for use. */
qb_status qb_lanes_init(qb_lanes *lanes, const qb_cpu_layout *layout, qb_arena *arena);

/* Puts consecutive shots into the lowest idle lanes. */
void qb_lanes_start(qb_lanes *lanes, qb_stop_rule stop, const qb_batch *batch, size_t first_shot,
                    size_t count);

/* Puts a shot that is between legs into lane 0, which must be idle. */
void qb_lanes_resume(qb_lanes *lanes, qb_stop_rule stop, const qb_batch *batch, qb_lane shot);

/* Call this after each iteration of the `running` lanes. It tests their flips against the
 * syndromes, ends the legs that are over, and writes the shots' records. It returns the lanes whose
 * shots are over. `improved` receives the lanes that have a new best answer, whose posteriors the
 * caller must then add to the records. */
uint64_t qb_lanes_advance(qb_lanes *lanes, const qb_relay_settings *settings, const qb_batch *batch,
                          uint64_t running, uint64_t *improved);

#endif
