#include "decode/options.h"

#include "base/bits.h"
#include "base/text.h"
#include "decode/backend.h"

#include <stdlib.h>
#include <string.h>

typedef enum option_id {
    ALGORITHM,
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
    EXPLICIT_GAMMAS,
    SEED,
    ALPHA,
    MAX_ITER,
    MS_SCALING_FACTOR,
    EARLY_EXIT,
    OPTION_COUNT
} option_id;

/* Choices, in the order of their words below. */
enum { RELAY, BP };
static const qb_vector_level VECTOR_LEVELS[] = {QB_VECTORS_ANY, QB_VECTORS_PORTABLE,
                                                QB_VECTORS_128, QB_VECTORS_128,
                                                QB_VECTORS_256, QB_VECTORS_512};
enum { STOP_AT_NCONV, STOP_AT_PRE_ITER, STOP_AFTER_ALL };

enum { MOST_ITERATIONS = 1000000000 };

typedef union option_value {
    uint64_t whole;
    double real, interval[2];
    const qb_backend *backend;
} option_value;

typedef struct option option;
struct option {
    qb_option_info info;
    bool (*parse)(const option *self, qb_span text, option_value *value);
    double lowest, highest;
    const char *words[7];
};

struct qb_options {
    option_value values[OPTION_COUNT];
    bool given[OPTION_COUNT];
    qb_table explicit_gammas;
};

static bool parse_choice(const option *self, qb_span text, option_value *value) {
    for (value->whole = 0; self->words[value->whole]; value->whole++)
        if (qb_span_is(text, self->words[value->whole]))
            return true;
    return false;
}

static bool parse_switch(const option *self, qb_span text, option_value *value) {
    (void)self;
    value->whole = qb_span_is(text, "true") || qb_span_is(text, "1");
    return value->whole || qb_span_is(text, "false") || qb_span_is(text, "0");
}

static bool parse_backend(const option *self, qb_span text, option_value *value) {
    (void)self;
    value->backend = qb_backend_named(text);
    return value->backend || qb_span_is(text, "auto");
}

static bool in_range(const option *self, double number) {
    return number >= self->lowest && number <= self->highest;
}

static bool parse_whole(const option *self, qb_span text, option_value *value) {
    return qb_parse_unsigned(text, &value->whole) && in_range(self, (double)value->whole);
}

static bool parse_real(const option *self, qb_span text, option_value *value) {
    return qb_parse_real(text, &value->real) && in_range(self, value->real);
}

static bool parse_interval(const option *self, qb_span text, option_value *value) {
    if (qb_span_length(text) >= 2 &&
        ((*text.at == '(' && text.end[-1] == ')') || (*text.at == '[' && text.end[-1] == ']')))
        text = (qb_span){text.at + 1, text.end - 1};
    const char *comma = memchr(text.at, ',', qb_span_length(text));
    double *ends = value->interval;
    return comma && qb_parse_real(qb_span_trim((qb_span){text.at, comma}), &ends[0]) &&
           qb_parse_real(qb_span_trim((qb_span){comma + 1, text.end}), &ends[1]) &&
           in_range(self, ends[0]) && in_range(self, ends[1]) && ends[0] <= ends[1];
}

#define POSITIVE_COUNT "a whole number from 1 to 1000000000"
#define SCALE "a number from 0 to 1"

static const option OPTIONS[OPTION_COUNT] = {
    [ALGORITHM] = {{"algorithm", "relay or bp", "relay", "Relay-BP, or plain min-sum BP."},
                   parse_choice,
                   .words = {"relay", "bp"}},
    [BACKEND] = {{"backend", "auto, " QB_BACKEND_NAMES, "auto",
                  "Where to decode. auto takes the fastest that can take the model."},
                 parse_backend},
    [DEVICE] = {{"device", "a whole number from 0 to 4095", NULL,
                 "Which of the back end's devices, as `qbaton info` numbers them. With it, auto "
                 "does not fall back."},
                parse_whole,
                0,
                4095},
    [PRECISION] = {{"precision", "fixed, float32 or float64", "fixed",
                    "The messages' number type. fixed is the fastest."},
                   parse_choice,
                   .words = {"fixed", "float32", "float64"}},
    [THREADS] = {{"threads", "a whole number from 0 to 4096", "0",
                  "The cpu back end's threads. 0 means every core that the process may use."},
                 parse_whole,
                 0,
                 4096},
    [INSTRUCTION_SET] = {{"instruction_set", "auto, portable, sse4.1, neon, avx2 or avx512", "auto",
                          "The widest vectors that the cpu back end may use."},
                         parse_choice,
                         .words = {"auto", "portable", "sse4.1", "neon", "avx2", "avx512"}},
    [GAMMA0] = {{"gamma0", "a number from -1 to 1", "0.1",
                 "relay: the memory strength in the first leg.", "relay"},
                parse_real,
                -1,
                1},
    [PRE_ITER] = {{"pre_iter", POSITIVE_COUNT, "80", "relay: the most iterations in the first leg.",
                   "relay"},
                  parse_whole,
                  1,
                  MOST_ITERATIONS},
    [NUM_SETS] = {{"num_sets", "a whole number from 0 to 1000000000", "300",
                   "relay: the most legs after the first.", "relay"},
                  parse_whole,
                  0,
                  MOST_ITERATIONS},
    [SET_MAX_ITER] = {{"set_max_iter", POSITIVE_COUNT, "60",
                       "relay: the most iterations in each later leg.", "relay"},
                      parse_whole,
                      1,
                      MOST_ITERATIONS},
    [GAMMA_DIST_INTERVAL] = {{"gamma_dist_interval", "low,high with -1 <= low <= high <= 1",
                              "-0.24,0.66",
                              "relay: where the later legs draw their memory strengths.", "relay"},
                             parse_interval,
                             -1,
                             1},
    [STOP_NCONV] = {{"stop_nconv", POSITIVE_COUNT, "5",
                     "relay: the solutions to find before returning the lightest.", "relay"},
                    parse_whole,
                    1,
                    MOST_ITERATIONS},
    [STOPPING_CRITERION] = {{"stopping_criterion", "nconv, pre_iter or all", "nconv",
                             "relay: stop at stop_nconv solutions, only if the first leg "
                             "converges, or never early.",
                             "relay"},
                            parse_choice,
                            .words = {"nconv", "pre_iter", "all"}},
    [EXPLICIT_GAMMAS] = {{"explicit_gammas", "a table of numbers from -1 to 1", NULL,
                          "relay: memory strengths in place of random ones, a column per error. "
                          "Later leg k (from 1) takes row k mod rows.",
                          "relay"},
                         NULL,
                         -1,
                         1},
    [SEED] = {{"seed", "a whole number from 0 to 2^64 - 1", "0",
               "Picks the random memory strengths."},
              parse_whole,
              0,
              0x1p64},
    [ALPHA] = {{"alpha", SCALE, NULL,
                "Scales the checks' messages; 0 means 1 - 2^-iteration. The default is 1 for "
                "relay and 0.625 for bp."},
               parse_real,
               0,
               1},
    [MAX_ITER] = {{"max_iter", POSITIVE_COUNT, "30", "bp: the most iterations.", "bp"},
                  parse_whole,
                  1,
                  MOST_ITERATIONS},
    [MS_SCALING_FACTOR] = {{"ms_scaling_factor", SCALE, NULL, "Another name for alpha."},
                           parse_real,
                           0,
                           1},
    [EARLY_EXIT] = {{"early_exit", "true or false", "true",
                     "bp: stop at the first iteration that explains the shot.", "bp"},
                    parse_switch},
};

const qb_option_info *qb_option_at(size_t index) {
    return index < OPTION_COUNT ? &OPTIONS[index].info : NULL;
}

static void set_defaults(qb_options *options) {
    *options = (qb_options){0};
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if (OPTIONS[id].info.default_value)
            OPTIONS[id].parse(&OPTIONS[id], qb_span_of(OPTIONS[id].info.default_value),
                              &options->values[id]);
}

qb_status qb_options_create(qb_options **options) {
    QB_REQUIRE_ARGUMENT(options);
    *options = malloc(sizeof **options);
    QB_REQUIRE(*options, QB_ERROR_MEMORY, "out of memory: could not allocate options");
    set_defaults(*options);
    return QB_OK;
}

void qb_options_free(qb_options *options) {
    if (options)
        free(options->explicit_gammas.values);
    free(options);
}

static qb_status find_option(const char *name, size_t *id) {
    for (*id = 0; *id < OPTION_COUNT; ++*id)
        if (strcmp(name, OPTIONS[*id].info.name) == 0)
            return QB_OK;
    qb_set_error("unknown option '%s'; the options are", QB_QUOTE(qb_span_of(name)));
    for (size_t k = 0; k < OPTION_COUNT; k++)
        qb_set_error("%s%s %s", qb_last_error(), k ? "," : "", OPTIONS[k].info.name);
    return QB_ERROR_UNKNOWN_OPTION;
}

qb_status qb_options_set(qb_options *options, const char *name, const char *value) {
    QB_REQUIRE_ARGUMENT(options);
    QB_REQUIRE_ARGUMENT(name);
    QB_REQUIRE_ARGUMENT(value);
    size_t id;
    QB_TRY(find_option(name, &id));
    const option *known = &OPTIONS[id];
    const qb_span text = qb_span_trim(qb_span_of(value));
    option_value parsed;
    QB_REQUIRE(known->parse && known->parse(known, text, &parsed), QB_ERROR_INVALID,
               "%s must be %s, not '%s'", name, known->info.accepts, QB_QUOTE(text));
    options->values[id] = parsed;
    options->given[id] = true;
    return QB_OK;
}

qb_status qb_options_set_table(qb_options *options, const char *name, const double *values,
                               size_t rows, size_t columns) {
    QB_REQUIRE_ARGUMENT(options);
    QB_REQUIRE_ARGUMENT(name);
    size_t id, count, capacity = 0;
    QB_TRY(find_option(name, &id));
    QB_REQUIRE(id == EXPLICIT_GAMMAS, QB_ERROR_INVALID, "%s must be %s, not a table", name,
               OPTIONS[id].info.accepts);
    QB_REQUIRE(rows && !__builtin_mul_overflow(rows, columns, &count), QB_ERROR_INVALID,
               "%s cannot have %zu rows and %zu columns", name, rows, columns);
    if (count)
        QB_REQUIRE_ARGUMENT(values);
    for (size_t k = 0; k < count; k++)
        QB_REQUIRE(in_range(&OPTIONS[id], values[k]), QB_ERROR_INVALID,
                   "%s must be %s, but row %zu, column %zu is %g", name, OPTIONS[id].info.accepts,
                   k / columns, k % columns, values[k]);
    double *copy = qb_grow(options->explicit_gammas.values, &capacity, count, sizeof *copy);
    if (!copy)
        return QB_ERROR_MEMORY;
    if (count)
        memcpy(copy, values, count * sizeof *copy);
    options->explicit_gammas = (qb_table){copy, rows, columns};
    options->given[id] = true;
    return QB_OK;
}

/* An option that the algorithm would ignore is most likely a mistake. */
static qb_status check_scopes(const qb_options *options, bool relay) {
    for (size_t id = 0; id < OPTION_COUNT; id++)
        QB_REQUIRE(!options->given[id] || !OPTIONS[id].info.algorithm ||
                       strcmp(OPTIONS[id].info.algorithm, relay ? "relay" : "bp") == 0,
                   QB_ERROR_INVALID, "%s is an option of algorithm %s, but the algorithm is %s",
                   OPTIONS[id].info.name, OPTIONS[id].info.algorithm,
                   relay ? "relay (see pre_iter, set_max_iter and stopping_criterion)" : "bp");
    return QB_OK;
}

static qb_status resolve_scale(const qb_options *options, bool relay, double *scale) {
    const double alpha = options->values[ALPHA].real;
    const double factor = options->values[MS_SCALING_FACTOR].real;
    QB_REQUIRE(!options->given[ALPHA] || !options->given[MS_SCALING_FACTOR] || alpha == factor,
               QB_ERROR_INVALID, "alpha (%g) and ms_scaling_factor (%g) name the same scale", alpha,
               factor);
    *scale = relay ? 1 : 0.625;
    if (options->given[ALPHA] || options->given[MS_SCALING_FACTOR])
        *scale = options->given[ALPHA] ? alpha : factor;
    return QB_OK;
}

static qb_status resolve_relay(const qb_options *options, qb_settings *settings) {
    const option_value *values = options->values;
    const uint64_t iterations =
        values[PRE_ITER].whole + values[NUM_SETS].whole * values[SET_MAX_ITER].whole;
    QB_REQUIRE(iterations <= MOST_ITERATIONS, QB_ERROR_LIMIT,
               "pre_iter + num_sets * set_max_iter is %llu, but the limit is %d",
               (unsigned long long)iterations, MOST_ITERATIONS);
    settings->first_leg_iterations = (uint32_t)values[PRE_ITER].whole;
    settings->later_leg_iterations = (uint32_t)values[SET_MAX_ITER].whole;
    settings->later_legs = (uint32_t)values[NUM_SETS].whole;
    const uint64_t criterion = values[STOPPING_CRITERION].whole;
    settings->later_leg_quota =
        criterion == STOP_AT_NCONV ? (uint32_t)values[STOP_NCONV].whole : UINT32_MAX;
    settings->first_leg_quota = criterion == STOP_AT_PRE_ITER ? 1 : settings->later_leg_quota;
    settings->first_gamma = values[GAMMA0].real;
    settings->lowest_gamma = values[GAMMA_DIST_INTERVAL].interval[0];
    settings->highest_gamma = values[GAMMA_DIST_INTERVAL].interval[1];
    settings->explicit_gammas = options->explicit_gammas;
    return QB_OK;
}

qb_status qb_options_resolve(const qb_options *options, qb_settings *settings) {
    qb_options defaults;
    if (!options) {
        set_defaults(&defaults);
        options = &defaults;
    }
    const option_value *values = options->values;
    const bool relay = values[ALGORITHM].whole == RELAY;
    *settings = (qb_settings){.backend = values[BACKEND].backend,
                              .device = values[DEVICE].whole,
                              .names_device = options->given[DEVICE],
                              .precision = (qb_precision)values[PRECISION].whole,
                              .threads = values[THREADS].whole,
                              .widest_vectors = VECTOR_LEVELS[values[INSTRUCTION_SET].whole],
                              .first_leg_iterations = (uint32_t)values[MAX_ITER].whole,
                              .early_exit = values[EARLY_EXIT].whole,
                              .seed = values[SEED].whole};
    QB_TRY(check_scopes(options, relay));
    QB_TRY(resolve_scale(options, relay, &settings->scale));
    return relay ? resolve_relay(options, settings) : QB_OK;
}
