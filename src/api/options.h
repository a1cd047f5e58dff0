/* The user's options, and the settings that they come to. */
#ifndef QB_API_OPTIONS_H
#define QB_API_OPTIONS_H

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

typedef enum qb_osd_method { QB_NO_OSD, QB_OSD_0, QB_OSD_CS } qb_osd_method;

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
    size_t threads;
    qb_vector_level widest_vectors;
    uint32_t first_leg_iterations, later_leg_iterations, later_legs;
    uint32_t first_leg_quota, later_leg_quota; /* A shot ends with this many solutions. */
    /* It also ends with this many that all agree, and one more for each `iterations_per_solution`
     * that the first took. */
    uint32_t agreeing_quota, iterations_per_solution;
    bool early_exit;
    double scale; /* 0 means 1 - 2^-iteration. */
    double first_gamma, lowest_gamma, highest_gamma;
    uint64_t seed;
    qb_table explicit_gammas; /* Borrowed from the options. No rows if not given. */
    qb_osd_method osd;
    size_t osd_order;
    bool averages_posteriors;
} qb_settings;

/* `options` may be NULL. Fails if they contradict each other. */
qb_status qb_options_resolve(const qb_options *options, qb_settings *settings);

/* Whether the chosen algorithm has the option of this index. */
bool qb_options_include(const qb_options *options, size_t index);

/* What that option is if it is not given, under the chosen algorithm and preset, or NULL. */
const char *qb_options_default(const qb_options *options, size_t index);

#endif
