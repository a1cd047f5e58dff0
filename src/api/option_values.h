/* The values that the user gave to options, and the functions that read them with defaults filled
 * in. option_table.h says what each option means. */
#ifndef QB_API_OPTION_VALUES_H
#define QB_API_OPTION_VALUES_H

#include "belief/settings.h"
#include "osd/solver.h"
#include "relay/settings.h"

typedef enum option_id {
    ALGORITHM,
    PRESET,
    BACKEND,
    DEVICE,
    PRECISION,
    THREADS,
    INSTRUCTION_SET,
    GAMMA0,
    PRE_ITER,
    NUM_SETS,
    SET_MAX_ITER,
    GAMMA_DIST_INTERVAL,
    STOP_NCONV,
    STOPPING_CRITERION,
    MIN_NCONV,
    ITER_PER_NCONV,
    EXPLICIT_GAMMAS,
    SEED,
    ALPHA,
    MAX_ITER,
    MS_SCALING_FACTOR,
    EARLY_EXIT,
    OSD_METHOD,
    OSD_ORDER,
    OSD_RANKING,
    MAX_PASSES,
    HELPER_ITER,
    HELPER_SETS,
    PAIRED_SHARE,
    UNPAIRED_SHARE,
    JITTER,
    CONFIDENCE,
    AUTO_VERSION,
    CHAINS,
    DEADLINE,
    WINDOW,
    COMMIT,
    ROUND_SIZE,
    DETECTOR_ROUNDS,
    BP_METHOD,
    SCHEDULE,
    OPTION_COUNT
} option_id;

/* The values of the options algorithm, preset and stopping_criterion, in the order of their words
 * in option_table.c. */
enum { RELAY, BP, BPOSD, CORRELATED, ALGORITHM_COUNT };
enum { NO_PRESET, FAST, BALANCED, ACCURATE, AUTO, PRESET_COUNT };
enum { STOP_AT_NCONV, STOP_AT_PRE_ITER, STOP_AFTER_ALL, STOP_WHEN_SETTLED };

/* Macros, so that the table can also spell the limits out in messages. */
#define MOST_ITERATIONS 1000000000
#define LATEST_AUTO_VERSION 1

typedef union option_value {
    uint64_t whole;
    double real, interval[2];
    const struct qb_backend *backend;
} option_value;

struct qb_options {
    option_value values[OPTION_COUNT]; /* 0 where not given. */
    bool given[OPTION_COUNT];
    qb_table tables[OPTION_COUNT]; /* For the options that are tables. */
};

/* The value in force: the one given under the option's name or an alias, or else the default, or
 * else 0. Where two values mean the same, this is the canonical one. */
option_value qb_option_value(const qb_options *options, option_id id);

static inline qb_belief_settings qb_belief_settings_of(const qb_options *options) {
    return (qb_belief_settings){qb_option_value(options, BP_METHOD).whole,
                                (qb_schedule)qb_option_value(options, SCHEDULE).whole};
}

/* The word for the value in force, for an option that is a choice. */
const char *qb_option_word(const qb_options *options, option_id id);

/* Whether the chosen algorithm has the option of this index. */
bool qb_options_include(const qb_options *options, size_t index);

/* What that option is if it is not given, under the chosen algorithm and preset, or NULL. */
const char *qb_options_default(const qb_options *options, size_t index);

#endif
