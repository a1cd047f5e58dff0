/* Each option's name, values, default and help, and the rules that relate it to other options. */
#include "api/option_table.h"

#include "api/backend.h"

/* The ids that `collect` saves leave out options without effect, and hold canonical values. So the
 * rules below must never change their verdict on options that a release has accepted, even where a
 * sharper rule exists: set_max_iter counts as having an effect when num_sets is 0. */

static bool chooses(const qb_options *options, option_id id, uint64_t choice) {
    return qb_option_value(options, id).whole == choice;
}

static bool is_auto(const qb_options *options) {
    return chooses(options, PRESET, AUTO);
}

static bool draws_memory_strengths(const qb_options *options) {
    return qb_options_include(options, GAMMA_DIST_INTERVAL) && !options->given[EXPLICIT_GAMMAS];
}

static bool stops_adaptively(const qb_options *options) {
    return chooses(options, STOPPING_CRITERION, STOP_WHEN_SETTLED) ||
           chooses(options, ALGORITHM, CORRELATED);
}

static bool counts_solutions(const qb_options *options) {
    return chooses(options, STOPPING_CRITERION, STOP_AT_NCONV) || stops_adaptively(options);
}

static bool sweeps_combinations(const qb_options *options) {
    return qb_osd_sweeps((qb_osd_method)qb_option_value(options, OSD_METHOD).whole);
}

static bool uses_seed(const qb_options *options) {
    return draws_memory_strengths(options) || chooses(options, SCHEDULE, QB_SHUFFLED);
}

static bool has_choice_of_precision(const qb_options *options) {
    return !qb_is_belief_variant(qb_belief_settings_of(options));
}

/* As in ldpc, a combination sweep of order 0 is no sweep. */
static option_value canonical_osd_method(const qb_options *options, option_value method) {
    if (qb_option_value(options, OSD_ORDER).whole == 0)
        method.whole = qb_osd_without_sweep((qb_osd_method)method.whole);
    return method;
}

static option_value canonical_preset(const qb_options *options, option_value preset) {
    if (preset.whole == NO_PRESET && options->values[ALGORITHM].whole == CORRELATED)
        preset.whole = BALANCED;
    return preset;
}

/* The option has no default, so that saved ids always name its value. */
static option_value canonical_auto_version(const qb_options *options, option_value version) {
    if (!version.whole && is_auto(options))
        version.whole = LATEST_AUTO_VERSION;
    return version;
}

/* Each of these macros sets a row's kind and its allowed values, and also puts those values into
 * words for the help and for error messages. CHOICE starts with the number of its words. */
#define TEXT_OF(number) #number
#define WHOLE(low, high)                                                                           \
    .kind = QB_OPTION_WHOLE, .lowest = (low), .highest = (high),                                   \
    .info.accepts = "a whole number from " TEXT_OF(low) " to " TEXT_OF(high)
#define REAL(low, high)                                                                            \
    .kind = QB_OPTION_REAL, .lowest = (low), .highest = (high),                                    \
    .info.accepts = "a number from " #low " to " #high
#define INTERVAL(low, high)                                                                        \
    .kind = QB_OPTION_INTERVAL, .lowest = (low), .highest = (high),                                \
    .info.accepts = "low,high with " #low " <= low <= high <= " #high
#define TABLE(low, high)                                                                           \
    .kind = QB_OPTION_TABLE, .lowest = (low), .highest = (high),                                   \
    .info.accepts = "a table of numbers from " #low " to " #high
#define SWITCH .kind = QB_OPTION_SWITCH, .info.accepts = "true or false"
#define CHOICE(count, ...)                                                                         \
    .kind = QB_OPTION_CHOICE, .words = {__VA_ARGS__}, .info.accepts = LIST_##count(__VA_ARGS__)
#define LIST_2(first, last) first " or " last
#define LIST_3(first, ...) first ", " LIST_2(__VA_ARGS__)
#define LIST_4(first, ...) first ", " LIST_3(__VA_ARGS__)
#define LIST_5(first, ...) first ", " LIST_4(__VA_ARGS__)
#define LIST_6(first, ...) first ", " LIST_5(__VA_ARGS__)
#define LIST_7(first, ...) first ", " LIST_6(__VA_ARGS__)

// clang-format off
const qb_option QB_OPTIONS[OPTION_COUNT] = {
    [ALGORITHM] = {
        .info.name = "algorithm", CHOICE(4, "relay", "bp", "bposd", "correlated"),
        .info.default_value = "relay",
        .info.help = "Relay-BP, plain min-sum BP, BP followed by ordered-statistics decoding, or "
                     "correlated decoding: Relay-BP on a model's two bases in turn."},
    [PRESET] = {
        .info.name = "preset", CHOICE(5, "none", "fast", "balanced", "accurate", "auto"),
        .info.default_value = "none",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT,
        .canonical = canonical_preset,
        .info.help = "relay, correlated: auto chooses a decoder to suit the model. The others are "
                     "sets of defaults that spend more on the shots in doubt. For correlated, none "
                     "means balanced."},
    [BACKEND] = {
        .info.name = "backend", .kind = QB_OPTION_BACKEND,
        .info.accepts = "auto, " QB_BACKEND_NAMES, .info.default_value = "auto",
        .subject = QB_ABOUT_MACHINE,
        .info.help = "Where to decode. auto takes the fastest back end that can run the model."},
    [DEVICE] = {
        .info.name = "device", WHOLE(0, 4095),
        .subject = QB_ABOUT_MACHINE,
        .info.help = "Which of the back end's devices to use, as `qbaton info` numbers them. If it "
                     "is given, backend auto does not fall back to a slower back end."},
    [PRECISION] = {
        .info.name = "precision", CHOICE(3, "fixed", "float32", "float64"),
        .info.default_value = "fixed", .has_effect = has_choice_of_precision,
        .info.help = "The messages' number type. fixed is the fastest. Product-sum and the serial "
                     "schedules always have float64."},
    [THREADS] = {
        .info.name = "threads", WHOLE(0, 4096), .info.default_value = "0",
        .subject = QB_ABOUT_MACHINE,
        .info.help = "Threads for the cpu back end, OSD and sampling on the host. 0 means every "
                     "core that the process may use."},
    [INSTRUCTION_SET] = {
        .info.name = "instruction_set",
        CHOICE(6, "auto", "portable", "sse4.1", "neon", "avx2", "avx512"),
        .info.default_value = "auto",
        .subject = QB_ABOUT_MACHINE,
        .info.help = "The widest vectors that the cpu back end may use."},
    [GAMMA0] = {
        .info.name = "gamma0", REAL(-1, 1), .info.default_value = "0.1",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_MEMORY,
        .info.help = "relay, correlated: the memory strength in the first leg."},
    [PRE_ITER] = {
        .info.name = "pre_iter", WHOLE(1, MOST_ITERATIONS), .info.default_value = "80",
        .info.algorithms = "relay,correlated",
        .info.help = "relay, correlated: the most iterations in the first leg."},
    [NUM_SETS] = {
        .info.name = "num_sets", WHOLE(0, MOST_ITERATIONS), .info.default_value = "300",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT,
        .info.help = "relay, correlated: the most legs after the first, for correlated in each pass."},
    [SET_MAX_ITER] = {
        .info.name = "set_max_iter", WHOLE(1, MOST_ITERATIONS), .info.default_value = "60",
        .info.algorithms = "relay,correlated",
        .info.help = "relay, correlated: the most iterations in each later leg."},
    [GAMMA_DIST_INTERVAL] = {
        .info.name = "gamma_dist_interval", INTERVAL(-1, 1), .info.default_value = "-0.24,0.66",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_MEMORY,
        .has_effect = draws_memory_strengths,
        .info.help = "relay, correlated: the interval from which the later legs draw their memory "
                     "strengths."},
    [STOP_NCONV] = {
        .info.name = "stop_nconv", WHOLE(1, MOST_ITERATIONS), .info.default_value = "5",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT,
        .has_effect = counts_solutions,
        .info.help = "relay: how many solutions to find before returning the lightest. correlated: "
                     "the most agreeing solutions that any shot needs."},
    [STOPPING_CRITERION] = {
        .info.name = "stopping_criterion", CHOICE(4, "nconv", "pre_iter", "all", "adaptive"),
        .info.default_value = "nconv",
        .info.algorithms = "relay", .subject = QB_ABOUT_EFFORT,
        .info.help = "relay: nconv stops at stop_nconv solutions. pre_iter stops early only if the "
                     "first leg converges. all runs every leg. adaptive is like nconv, but stops "
                     "sooner if the solutions agree."},
    [MIN_NCONV] = {
        .info.name = "min_nconv", WHOLE(1, MOST_ITERATIONS), .info.default_value = "1",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT,
        .has_effect = stops_adaptively,
        .info.help = "adaptive, correlated: how many agreeing solutions end an easy shot."},
    [ITER_PER_NCONV] = {
        .info.name = "iter_per_nconv", WHOLE(1, MOST_ITERATIONS), .info.default_value = "60",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT,
        .has_effect = stops_adaptively,
        .info.help = "adaptive, correlated: a shot needs one more agreeing solution for every "
                     "iter_per_nconv iterations that its first solution, or its average pass, took."},
    [EXPLICIT_GAMMAS] = {
        .info.name = "explicit_gammas", TABLE(-1, 1),
        .info.algorithms = "relay", .subject = QB_ABOUT_MEMORY,
        .info.help = "relay: memory strengths in place of random ones, a column per error. Later "
                     "leg k (from 1) takes row k mod rows."},
    [SEED] = {
        .info.name = "seed", .kind = QB_OPTION_WHOLE, .highest = 0x1p64,
        .info.accepts = "a whole number from 0 to 2^64 - 1", .info.default_value = "0",
        .subject = QB_ABOUT_MEMORY, .has_effect = uses_seed,
        .info.help = "Picks the random memory strengths, the jitter of correlated, and the orders "
                     "of schedule shuffled."},
    [ALPHA] = {
        .info.name = "alpha", REAL(0, 1),
        .info.help = "Scales the checks' messages; 0 means 1 - 2^-iteration. The default is 1 for "
                     "relay and correlated, and otherwise 0.625."},
    [MAX_ITER] = {
        .info.name = "max_iter", WHOLE(1, MOST_ITERATIONS), .info.default_value = "30",
        .info.algorithms = "bp,bposd",
        .info.help = "bp, bposd: the most iterations."},
    [MS_SCALING_FACTOR] = {
        .info.name = "ms_scaling_factor", REAL(0, 1), .alias_of = &QB_OPTIONS[ALPHA],
        .info.help = "Another name for alpha."},
    [EARLY_EXIT] = {
        .info.name = "early_exit", SWITCH, .info.default_value = "true",
        .info.algorithms = "bp,bposd",
        .info.help = "bp, bposd: stop at the first iteration that explains the shot."},
    [OSD_METHOD] = {
        .info.name = "osd_method",
        CHOICE(7, "none", "osd_0", "osd_cs", "lsd_0", "lsd_cs", "osd_e", "lsd_e"),
        .info.algorithms = "relay,bposd,correlated", .subject = QB_ABOUT_FALLBACK,
        .canonical = canonical_osd_method,
        .info.help = "relay, bposd, correlated: how OSD or LSD solves the shots that BP does not. "
                     "The default is osd_cs for bposd, and otherwise none."},
    [OSD_ORDER] = {
        .info.name = "osd_order", WHOLE(0, 1000), .info.default_value = "10",
        .info.algorithms = "relay,bposd,correlated", .subject = QB_ABOUT_FALLBACK,
        .has_effect = sweeps_combinations,
        .info.help = "osd_cs, lsd_cs: the sweep tries all pairs among this many errors. osd_e, "
                     "lsd_e: it tries all their subsets, and the limit is 24. 0 means osd_0 or lsd_0."},
    [OSD_RANKING] = {
        .info.name = "osd_ranking", CHOICE(2, "last", "average"), .info.default_value = "last",
        .info.algorithms = "bposd", .subject = QB_ABOUT_FALLBACK,
        .info.help = "bposd: OSD ranks the errors by BP's last posteriors, as published, or by "
                     "their running average, which fails less often."},
    [MAX_PASSES] = {
        .info.name = "max_passes", WHOLE(3, 10000),
        .info.algorithms = "correlated", .subject = QB_ABOUT_EFFORT,
        .info.help = "correlated: the most passes, over both halves together. A shot in doubt gets "
                     "them all. The default is the preset's."},
    [HELPER_ITER] = {
        .info.name = "helper_iter", WHOLE(1, MOST_ITERATIONS), .info.default_value = "20",
        .info.algorithms = "correlated",
        .info.help = "correlated: the most iterations of a pass over a half without observables, "
                     "while the shot is not in doubt."},
    [HELPER_SETS] = {
        .info.name = "helper_sets", WHOLE(0, 10000), .info.default_value = "5",
        .info.algorithms = "correlated", .subject = QB_ABOUT_EFFORT,
        .info.help = "correlated: the most later legs of such a pass once the shot is in doubt."},
    [PAIRED_SHARE] = {
        .info.name = "paired_share", REAL(0.001, 1), .info.default_value = "0.6",
        .info.algorithms = "correlated", .subject = QB_ABOUT_MEMORY,
        .info.help = "correlated: scales the odds of an error of both bases, given that the other "
                     "half's answer has its part there."},
    [UNPAIRED_SHARE] = {
        .info.name = "unpaired_share", REAL(0.001, 1), .info.default_value = "0.1",
        .info.algorithms = "correlated", .subject = QB_ABOUT_MEMORY,
        .info.help = "correlated: scales the odds of such an error if that answer lacks its part."},
    [JITTER] = {
        .info.name = "jitter", REAL(0, 10), .info.default_value = "1",
        .info.algorithms = "correlated", .subject = QB_ABOUT_MEMORY,
        .info.help = "correlated: the most by which a pass moves each prior's log-likelihood ratio "
                     "at random, so that passes try different answers."},
    [CONFIDENCE] = {
        .info.name = "confidence", CHOICE(2, "quick", "thorough"), .info.default_value = "quick",
        .info.algorithms = "relay,correlated", .subject = QB_ABOUT_EFFORT, .has_effect = is_auto,
        .info.help = "preset auto: thorough searches for each shot's runner-up, which is slower "
                     "and gives a better gap."},
    [AUTO_VERSION] = {
        .info.name = "auto_version", WHOLE(1, LATEST_AUTO_VERSION),
        .info.algorithms = "relay,correlated", .has_effect = is_auto,
        .canonical = canonical_auto_version,
        .info.help = "preset auto: which release's rules choose the decoder. The default is the "
                     "latest."},
    [CHAINS] = {
        .info.name = "chains", WHOLE(1, 1024), .info.default_value = "1",
        .info.algorithms = "relay,correlated",
        .info.help = "relay, correlated: a shot's later legs run as this many chains, which race. "
                     "That takes more work, but ends a hard shot sooner."},
    [DEADLINE] = {
        .info.name = "deadline", WHOLE(0, MOST_ITERATIONS), .info.default_value = "0",
        .info.algorithms = "relay,correlated",
        .info.help = "relay, correlated: the most iterations along any chain of a shot, or of a "
                     "window or a pass. 0 means no limit."},
    [WINDOW] = {
        .info.name = "window", WHOLE(0, 1000000), .subject = QB_ABOUT_ROUNDS,
        .info.help = "Decodes this many rounds at a time. 0 means the whole shot, which is the "
                     "default except where preset auto finds the model long."},
    [COMMIT] = {
        .info.name = "commit", WHOLE(1, 1000000), .subject = QB_ABOUT_ROUNDS,
        .info.help = "How many of a window's first rounds it decides for good. The default is two "
                     "thirds of them."},
    [ROUND_SIZE] = {
        .info.name = "round_size", WHOLE(1, 67108864), .subject = QB_ABOUT_ROUNDS,
        .info.help = "For windows: each block of this many detectors is a round. By default, rounds "
                     "come from the model's coordinates or structure."},
    [DETECTOR_ROUNDS] = {
        .info.name = "detector_rounds", TABLE(0, 1e15), .subject = QB_ABOUT_ROUNDS,
        .info.help = "For windows: a number for each detector. Those with the same number make a "
                     "round, and rounds follow in the order of their numbers."},
    [BP_METHOD] = {
        .info.name = "bp_method", CHOICE(2, "min_sum", "product_sum"),
        .info.default_value = "min_sum", .info.algorithms = "bp,bposd",
        .info.help = "bp, bposd: the checks' rule. product_sum is exact on a tree, and slower."},
    [SCHEDULE] = {
        .info.name = "schedule", CHOICE(3, "parallel", "serial", "shuffled"),
        .info.default_value = "parallel", .info.algorithms = "bp,bposd",
        .info.help = "bp, bposd: serial updates one error at a time, in the model's order, and "
                     "shuffled in a new order in each iteration. Both run only on the CPU."},
};
// clang-format on

static const char *const ALGORITHM_DEFAULTS[ALGORITHM_COUNT][OPTION_COUNT] = {
    [RELAY] = {[ALPHA] = "1", [OSD_METHOD] = "none"},
    [BP] = {[ALPHA] = "0.625"},
    [BPOSD] = {[ALPHA] = "0.625", [OSD_METHOD] = "osd_cs"},
    [CORRELATED] = {[PRESET] = "balanced",
                    [ALPHA] = "1",
                    [OSD_METHOD] = "none",
                    [GAMMA0] = "0.2",
                    [PRE_ITER] = "40",
                    [GAMMA_DIST_INTERVAL] = "-0.3,0.8"},
};

/* Saved results name a preset and not its values, so these never change. */
static const char *const RELAY_PRESETS[PRESET_COUNT][OPTION_COUNT] = {
    [FAST] = {[STOPPING_CRITERION] = "adaptive", [STOP_NCONV] = "5", [ITER_PER_NCONV] = "120"},
    [BALANCED] = {[STOPPING_CRITERION] = "adaptive", [STOP_NCONV] = "10", [NUM_SETS] = "400"},
    [ACCURATE] = {[STOPPING_CRITERION] = "adaptive",
                  [STOP_NCONV] = "60",
                  [NUM_SETS] = "1500",
                  [MIN_NCONV] = "4",
                  [ITER_PER_NCONV] = "8"},
};

static const char *const CORRELATED_PRESETS[PRESET_COUNT][OPTION_COUNT] = {
    [FAST] = {[MIN_NCONV] = "1",
              [ITER_PER_NCONV] = "16",
              [STOP_NCONV] = "6",
              [MAX_PASSES] = "17",
              [NUM_SETS] = "50"},
    [BALANCED] = {[MIN_NCONV] = "2",
                  [ITER_PER_NCONV] = "10",
                  [STOP_NCONV] = "9",
                  [MAX_PASSES] = "49",
                  [NUM_SETS] = "60"},
    [ACCURATE] = {[MIN_NCONV] = "6",
                  [ITER_PER_NCONV] = "4",
                  [STOP_NCONV] = "30",
                  [MAX_PASSES] = "129",
                  [NUM_SETS] = "100"},
};

/* A preset's default wins over the algorithm's, which wins over the one in the option's row. */
const char *qb_options_default(const qb_options *options, size_t index) {
    const uint64_t algorithm = options->values[ALGORITHM].whole;
    const uint64_t preset = canonical_preset(options, options->values[PRESET]).whole;
    const char *text =
        (algorithm == CORRELATED ? CORRELATED_PRESETS : RELAY_PRESETS)[preset][index];
    if (!text)
        text = ALGORITHM_DEFAULTS[algorithm][index];
    return text ? text : QB_OPTIONS[index].info.default_value;
}
