/* The user's options, and the settings that they come to. */
#ifndef QB_DECODE_OPTIONS_H
#define QB_DECODE_OPTIONS_H

#include "base/memory.h"

#include <stdbool.h>

typedef enum qb_precision { QB_FIXED, QB_FLOAT32, QB_FLOAT64 } qb_precision;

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

/* Relay-BP's parameters. Plain BP is the case of one leg and no memory. */
typedef struct qb_settings {
    const struct qb_backend *backend; /* NULL for "auto". */
    size_t device;
    bool names_device;
    qb_precision precision;
    size_t threads; /* 0 for every usable core. */
    qb_vector_level widest_vectors;
    uint32_t first_leg_iterations, later_leg_iterations, later_legs;
    uint32_t first_leg_quota, later_leg_quota; /* A shot ends with this many solutions. */
    bool early_exit;
    double scale; /* 0 means 1 - 2^-iteration. */
    double first_gamma, lowest_gamma, highest_gamma;
    uint64_t seed;
    qb_table explicit_gammas; /* Borrowed from the options. No rows if not given. */
} qb_settings;

/* `options` may be NULL. Fails if they contradict each other. */
qb_status qb_options_resolve(const qb_options *options, qb_settings *settings);

#endif
