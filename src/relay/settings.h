/* Relay-BP's parameters. Plain BP is the case of one leg and no memory. */
#ifndef QB_RELAY_SETTINGS_H
#define QB_RELAY_SETTINGS_H

#include "relay/stop_rule.h"

#include <stddef.h>

/* Instruction sets by their vectors' width, so that a cap means something on any processor. */
typedef enum qb_vector_level {
    QB_VECTORS_PORTABLE,
    QB_VECTORS_128,
    QB_VECTORS_256,
    QB_VECTORS_512,
    QB_VECTORS_ANY
} qb_vector_level;

typedef struct qb_table {
    double *values;
    size_t rows, columns;
} qb_table;

typedef struct qb_relay_settings {
    qb_precision precision;
    qb_stop_rule stop;
    uint32_t chains; /* How many chains a shot's later legs run as. 0 means 1. */
    bool early_exit; /* A leg ends at its first solution. */
    double scale;    /* Of the checks' messages. 0 means 1 - 2^-iteration. */
    double first_gamma, lowest_gamma, highest_gamma;
    double widening; /* Every second later leg's interval reaches higher by this much. */
    uint64_t seed;
    qb_table explicit_gammas; /* It has no rows if the gammas are drawn at random. */
    /* Records get a running average of each posterior, in place of its last value. */
    bool averages_posteriors;
    bool has_shot_priors; /* Every batch brings its own priors. */

    /* These change the speed and never the answer. */
    size_t threads;
    qb_vector_level widest_vectors;
} qb_relay_settings;

static inline bool qb_has_memory(const qb_relay_settings *settings) {
    return settings->first_gamma != 0 || settings->stop.later_legs != 0;
}

static inline bool qb_is_timed(const qb_relay_settings *settings) {
    return settings->chains > 1 || settings->stop.deadline;
}

static inline size_t qb_most_iterations(const qb_relay_settings *settings) {
    return settings->stop.first_leg_iterations +
           (size_t)settings->stop.later_legs * settings->stop.later_leg_iterations;
}

#endif
