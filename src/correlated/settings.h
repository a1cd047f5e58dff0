/* Correlated decoding's parameters, besides those of the Relay-BP in its passes. */
#ifndef QB_CORRELATED_SETTINGS_H
#define QB_CORRELATED_SETTINGS_H

#include "osd/settings.h"

#include <stdint.h>

typedef struct qb_correlated_settings {
    uint32_t most_passes; /* 0 if the algorithm is another. */
    /* A shot is settled when this many solutions agree, and one more for each `iterations_per_vote`
     * that its passes took on average, up to `most_votes`. */
    uint32_t least_votes, iterations_per_vote, most_votes;
    /* The limits on a pass over a half that does not decide the prediction: its iterations while
     * screening, and its later legs in a contest. */
    uint32_t helper_iterations, helper_legs;
    double paired_share, unpaired_share, jitter;
    uint64_t seed;
    /* What solves a pass if its legs do not: a deciding half's in screening and in a contest, and
     * the other half's in a contest. */
    qb_osd_settings screening_solver, contest_solver, helper_solver;
    /* A shot that the contest of a whole model leaves unsolved gets a second contest, the rescue,
     * whose passes are a few iterations and then OSD. If `rescue_passes` is 0, it gets one leg and
     * OSD. */
    uint32_t rescue_passes, rescue_iterations;
    double rescue_jitter;
    /* Where classes weigh the same, a contest keeps the one that its passes find more often. */
    bool votes_on_ties;
} qb_correlated_settings;

#endif
