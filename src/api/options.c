/* The table of options, and their setting from text. */
#include "api/option_values.h"

#include "base/bits.h"
#include "base/text.h"
#include "api/backend.h"

#include <stdlib.h>
#include <string.h>

typedef struct option option;
struct option {
    qb_option_info info;
    bool (*parse)(const option *self, qb_span text, option_value *value);
    double lowest, highest;
    const char *words[7];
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
    [ALGORITHM] = {{"algorithm", "relay, bp or bposd", "relay",
                    "Relay-BP, plain min-sum BP, or that followed by ordered-statistics decoding."},
                   parse_choice,
                   .words = {"relay", "bp", "bposd"}},
    [PRESET] = {{"preset", "none, fast, balanced or accurate", "none",
                 "relay: other defaults, which spend legs on the shots in doubt.", "relay"},
                parse_choice,
                .words = {"none", "fast", "balanced", "accurate"}},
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
                  "Threads for the cpu back end, OSD and sampling on the host. 0 means every core "
                  "that the process may use."},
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
    [STOPPING_CRITERION] = {{"stopping_criterion", "nconv, pre_iter, all or adaptive", "nconv",
                             "relay: stop at stop_nconv solutions, only if the first leg "
                             "converges, never early, or before stop_nconv if the solutions agree.",
                             "relay"},
                            parse_choice,
                            .words = {"nconv", "pre_iter", "all", "adaptive"}},
    [MIN_NCONV] = {{"min_nconv", POSITIVE_COUNT, "1",
                    "adaptive: the agreeing solutions that settle an easy shot.", "relay"},
                   parse_whole,
                   1,
                   MOST_ITERATIONS},
    [ITER_PER_NCONV] = {{"iter_per_nconv", POSITIVE_COUNT, "60",
                         "adaptive: a shot needs one more for each so many iterations that its "
                         "first solution took.",
                         "relay"},
                        parse_whole,
                        1,
                        MOST_ITERATIONS},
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
                "relay and otherwise 0.625."},
               parse_real,
               0,
               1},
    [MAX_ITER] = {{"max_iter", POSITIVE_COUNT, "30", "bp, bposd: the most iterations.", "bp,bposd"},
                  parse_whole,
                  1,
                  MOST_ITERATIONS},
    [MS_SCALING_FACTOR] = {{"ms_scaling_factor", SCALE, NULL, "Another name for alpha."},
                           parse_real,
                           0,
                           1},
    [EARLY_EXIT] = {{"early_exit", "true or false", "true",
                     "bp, bposd: stop at the first iteration that explains the shot.", "bp,bposd"},
                    parse_switch},
    [OSD_METHOD] = {{"osd_method", "none, osd_0 or osd_cs", NULL,
                     "relay, bposd: how OSD solves the shots that BP does not. The default is none "
                     "for relay and osd_cs for bposd.",
                     "relay,bposd"},
                    parse_choice,
                    .words = {"none", "osd_0", "osd_cs"}},
    [OSD_ORDER] = {{"osd_order", "a whole number from 0 to 1000", "10",
                    "osd_cs: it tries all pairs among this many errors. 0 means osd_0.",
                    "relay,bposd"},
                   parse_whole,
                   0,
                   1000},
    [OSD_RANKING] = {{"osd_ranking", "last or average", "last",
                      "bposd: OSD ranks the errors by BP's last posteriors, as published, or by "
                      "their running average, which fails less often.",
                      "bposd"},
                     parse_choice,
                     .words = {"last", "average"}},
};

static const char *const ALGORITHM_DEFAULTS[][OPTION_COUNT] = {
    [RELAY] = {[ALPHA] = "1", [OSD_METHOD] = "none"},
    [BP] = {[ALPHA] = "0.625"},
    [BPOSD] = {[ALPHA] = "0.625", [OSD_METHOD] = "osd_cs"},
};

/* Saved results name a preset and not its values, so these never change. */
static const char *const PRESETS[PRESET_COUNT][OPTION_COUNT] = {
    [FAST] = {[STOPPING_CRITERION] = "adaptive", [STOP_NCONV] = "5", [ITER_PER_NCONV] = "120"},
    [BALANCED] = {[STOPPING_CRITERION] = "adaptive", [STOP_NCONV] = "10", [NUM_SETS] = "400"},
    [ACCURATE] = {[STOPPING_CRITERION] = "adaptive",
                  [STOP_NCONV] = "60",
                  [NUM_SETS] = "1500",
                  [MIN_NCONV] = "4",
                  [ITER_PER_NCONV] = "8"},
};

const qb_option_info *qb_option_at(size_t index) {
    return index < OPTION_COUNT ? &OPTIONS[index].info : NULL;
}

const char *qb_options_default(const qb_options *options, size_t index) {
    const char *text = PRESETS[options->values[PRESET].whole][index];
    if (!text)
        text = ALGORITHM_DEFAULTS[options->values[ALGORITHM].whole][index];
    return text ? text : OPTIONS[index].info.default_value;
}

option_value qb_option_value(const qb_options *options, option_id id) {
    option_value value = options->values[id];
    const char *text = options->given[id] ? NULL : qb_options_default(options, id);
    if (text)
        OPTIONS[id].parse(&OPTIONS[id], qb_span_of(text), &value);
    return value;
}

const char *qb_option_word(const qb_options *options, option_id id) {
    return OPTIONS[id].words[qb_option_value(options, id).whole];
}

bool qb_options_include(const qb_options *options, size_t index) {
    const char *algorithm = qb_option_word(options, ALGORITHM),
               *at = OPTIONS[index].info.algorithms;
    if (!at)
        return true;
    for (size_t length; *at; at += length + (at[length] == ',')) {
        length = strcspn(at, ",");
        if (qb_span_is((qb_span){at, at + length}, algorithm))
            return true;
    }
    return false;
}

qb_status qb_options_create(qb_options **options) {
    QB_REQUIRE_ARGUMENT(options);
    *options = calloc(1, sizeof **options);
    QB_REQUIRE(*options, QB_ERROR_MEMORY, "out of memory: could not allocate options");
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
