/* An option of another algorithm or stopping criterion is most likely a mistake, and is refused.
 * Options that relay-bp accepts and ignores, such as stop_nconv when all legs run, are accepted. */
#include "api/recipe.h"

#include "api/option_table.h"
#include "base/cores.h"

/* In the order of the words of the option "instruction_set". */
static const qb_vector_level VECTOR_LEVELS[] = {QB_VECTORS_ANY, QB_VECTORS_PORTABLE,
                                                QB_VECTORS_128, QB_VECTORS_128,
                                                QB_VECTORS_256, QB_VECTORS_512};

static uint32_t count_of(const qb_options *options, option_id id) {
    return (uint32_t)qb_option_value(options, id).whole;
}

static qb_status check_scopes(const qb_options *options) {
    for (size_t id = 0; id < OPTION_COUNT; id++)
        QB_REQUIRE(!options->given[id] || qb_options_include(options, id), QB_ERROR_INVALID,
                   "%s is an option of algorithm %s, but the algorithm is %s%s",
                   qb_option_at(id)->name, qb_option_at(id)->algorithms,
                   qb_option_word(options, ALGORITHM),
                   id == MAX_ITER || id == EARLY_EXIT
                       ? " (see pre_iter, set_max_iter and stopping_criterion)"
                       : "");
    return QB_OK;
}

static qb_status resolve_auto(const qb_options *options, qb_auto_settings *settings) {
    const bool is_auto = count_of(options, PRESET) == AUTO;
    for (size_t id = 0; id < OPTION_COUNT; id++) {
        const char *name = qb_option_at(id)->name;
        const bool is_only_for_auto = id == AUTO_VERSION || id == CONFIDENCE;
        const bool suits_every_preset =
            id == ALGORITHM || id == PRESET || id == SEED || id == PRECISION ||
            QB_OPTIONS[id].subject == QB_ABOUT_ROUNDS || QB_OPTIONS[id].subject == QB_ABOUT_MACHINE;
        if (!options->given[id] || suits_every_preset)
            continue;
        QB_REQUIRE(is_auto || !is_only_for_auto, QB_ERROR_INVALID, "%s needs preset auto, not %s",
                   name, qb_option_word(options, PRESET));
        QB_REQUIRE(is_only_for_auto || !is_auto, QB_ERROR_INVALID,
                   "preset auto chooses %s itself; to set it, use another preset", name);
    }
    if (is_auto)
        *settings =
            (qb_auto_settings){count_of(options, AUTO_VERSION), count_of(options, CONFIDENCE)};
    return QB_OK;
}

static qb_status resolve_scale(const qb_options *options, double *scale) {
    const double alpha = qb_option_value(options, ALPHA).real;
    const double factor = options->values[MS_SCALING_FACTOR].real;
    QB_REQUIRE(!options->given[ALPHA] || !options->given[MS_SCALING_FACTOR] || alpha == factor,
               QB_ERROR_INVALID, "alpha (%.16g) and ms_scaling_factor (%.16g) name the same scale",
               alpha, factor);
    *scale = options->given[MS_SCALING_FACTOR] ? factor : alpha;
    return QB_OK;
}

static qb_status resolve_stopping(const qb_options *options, qb_stop_rule *stop) {
    const uint32_t criterion = count_of(options, STOPPING_CRITERION);
    const bool adaptive = criterion == STOP_WHEN_SETTLED;
    for (size_t id = MIN_NCONV; id <= ITER_PER_NCONV; id++)
        QB_REQUIRE(adaptive || !options->given[id], QB_ERROR_INVALID,
                   "%s needs stopping_criterion adaptive, not %s", qb_option_at(id)->name,
                   qb_option_word(options, STOPPING_CRITERION));
    stop->later_leg_quota =
        criterion == STOP_AT_NCONV || adaptive ? count_of(options, STOP_NCONV) : UINT32_MAX;
    stop->first_leg_quota = criterion == STOP_AT_PRE_ITER ? 1 : stop->later_leg_quota;
    if (adaptive)
        stop->agreeing_quota = count_of(options, MIN_NCONV);
    return QB_OK;
}

static qb_status resolve_relay(const qb_options *options, qb_relay_settings *settings) {
    qb_stop_rule *stop = &settings->stop;
    stop->first_leg_iterations = count_of(options, PRE_ITER);
    stop->later_leg_iterations = count_of(options, SET_MAX_ITER);
    stop->later_legs = count_of(options, NUM_SETS);
    const uint64_t iterations =
        stop->first_leg_iterations + (uint64_t)stop->later_legs * stop->later_leg_iterations;
    QB_REQUIRE(iterations <= MOST_ITERATIONS, QB_ERROR_LIMIT,
               "pre_iter + num_sets * set_max_iter is %llu, but the limit is %d",
               (unsigned long long)iterations, MOST_ITERATIONS);
    stop->deadline = count_of(options, DEADLINE);
    settings->chains = count_of(options, CHAINS);
    const option_value gammas = qb_option_value(options, GAMMA_DIST_INTERVAL);
    settings->first_gamma = qb_option_value(options, GAMMA0).real;
    settings->lowest_gamma = gammas.interval[0];
    settings->highest_gamma = gammas.interval[1];
    settings->explicit_gammas = options->tables[EXPLICIT_GAMMAS];
    return QB_OK;
}

/* Where correlated decoding falls back on the whole model, adaptive Relay-BP gets the legs of all
 * the passes over half 0, up to this many. */
enum { MOST_POOLED_LEGS = 1500 };

static void resolve_correlated(const qb_options *options, qb_recipe *recipe) {
    const uint32_t passes = count_of(options, MAX_PASSES);
    recipe->correlated = (qb_correlated_settings){passes,
                                                  count_of(options, MIN_NCONV),
                                                  count_of(options, ITER_PER_NCONV),
                                                  count_of(options, STOP_NCONV),
                                                  count_of(options, HELPER_ITER),
                                                  count_of(options, HELPER_SETS),
                                                  qb_option_value(options, PAIRED_SHARE).real,
                                                  qb_option_value(options, UNPAIRED_SHARE).real,
                                                  qb_option_value(options, JITTER).real,
                                                  recipe->relay.seed};
    recipe->pass = recipe->relay;
    recipe->pass.stop.first_leg_quota = recipe->pass.stop.later_leg_quota = 1;
    qb_stop_rule *stop = &recipe->relay.stop;
    stop->first_leg_quota = stop->later_leg_quota = recipe->correlated.most_votes;
    stop->agreeing_quota = recipe->correlated.least_votes;
    const size_t room = (MOST_ITERATIONS - stop->first_leg_iterations) / stop->later_leg_iterations;
    const size_t pooled =
        qb_min((size_t)stop->later_legs * (passes / 2), qb_min(MOST_POOLED_LEGS, room));
    stop->later_legs = (uint32_t)qb_max(stop->later_legs, pooled);
}

static qb_status resolve_osd(const qb_options *options, bool needed, qb_osd_settings *osd) {
    *osd = (qb_osd_settings){(qb_osd_method)count_of(options, OSD_METHOD),
                             count_of(options, OSD_ORDER)};
    QB_REQUIRE(osd->method != QB_NO_OSD || !needed, QB_ERROR_INVALID,
               "algorithm bposd needs osd_method osd_0 or osd_cs, or lsd_0 or lsd_cs; without OSD "
               "it is algorithm bp");
    QB_REQUIRE(qb_osd_sweeps(osd->method) || !options->given[OSD_ORDER] || !osd->order,
               QB_ERROR_INVALID, "osd_order %zu needs osd_method %s, not %s", osd->order,
               qb_osd_is_localized(osd->method) ? "lsd_cs" : "osd_cs",
               qb_option_word(options, OSD_METHOD));
    QB_REQUIRE(!qb_osd_is_exhaustive(osd->method) || osd->order <= QB_MOST_EXHAUSTIVE_ORDER,
               QB_ERROR_LIMIT,
               "osd_method %s tries 2^osd_order sets, so its order is at most %d, not %zu",
               qb_option_word(options, OSD_METHOD), QB_MOST_EXHAUSTIVE_ORDER, osd->order);
    if (!osd->order)
        osd->method = qb_osd_without_sweep(osd->method);
    return QB_OK;
}

static qb_status resolve_belief(const qb_options *options, qb_recipe *recipe) {
    recipe->belief = qb_belief_settings_of(options);
    if (!qb_is_belief_variant(recipe->belief))
        return QB_OK;
    QB_REQUIRE(!recipe->belief.is_product_sum ||
                   !(options->given[ALPHA] || options->given[MS_SCALING_FACTOR]),
               QB_ERROR_INVALID, "%s scales the messages of min-sum, but bp_method is product_sum",
               qb_option_at(options->given[ALPHA] ? ALPHA : MS_SCALING_FACTOR)->name);
    QB_REQUIRE(!recipe->relay.averages_posteriors, QB_ERROR_INVALID,
               "osd_ranking average needs bp_method min_sum and schedule parallel");
    recipe->relay.precision = QB_FLOAT64;
    if (recipe->belief.schedule == QB_PARALLEL)
        return QB_OK;
    qb_backend_choice *where = &recipe->where;
    QB_REQUIRE(where->backend ? !where->backend->driver : !where->names_device,
               QB_ERROR_UNSUPPORTED, "schedule %s runs only on the CPU, so it cannot have %s%s",
               qb_option_word(options, SCHEDULE), where->backend ? "backend " : "the option device",
               where->backend ? where->backend->name : "");
    if (!where->backend)
        where->backend = qb_backend_named(qb_span_of("cpu"));
    return QB_OK;
}

static qb_status resolve_windows(const qb_options *options, qb_window_settings *settings) {
    const qb_table times = options->tables[DETECTOR_ROUNDS];
    *settings = (qb_window_settings){
        count_of(options, WINDOW),
        count_of(options, COMMIT),
        options->given[WINDOW],
        {count_of(options, ROUND_SIZE), times.values, times.rows * times.columns}};
    const bool auto_chooses = count_of(options, PRESET) == AUTO && !settings->is_window_given;
    for (size_t id = COMMIT; id <= DETECTOR_ROUNDS; id++)
        QB_REQUIRE(!options->given[id] || settings->window || (auto_chooses && id != COMMIT),
                   QB_ERROR_INVALID, "%s needs the option window", qb_option_at(id)->name);
    QB_REQUIRE(!settings->window || qb_max(1, settings->commit) < settings->window,
               QB_ERROR_INVALID,
               "window (%zu) must be more than commit (%zu), so that it sees what follows the "
               "rounds that it commits",
               settings->window, qb_max(1, settings->commit));
    QB_REQUIRE(!options->given[ROUND_SIZE] || !options->given[DETECTOR_ROUNDS], QB_ERROR_INVALID,
               "round_size and detector_rounds both say what the rounds are; give one of them");
    QB_REQUIRE(!settings->window || !options->given[EXPLICIT_GAMMAS], QB_ERROR_INVALID,
               "explicit_gammas has a column for each error, but windows that are alike share "
               "their memory strengths; use gamma_dist_interval");
    return QB_OK;
}

qb_status qb_options_resolve(const qb_options *options, qb_recipe *recipe) {
    static const qb_options DEFAULTS;
    if (!options)
        options = &DEFAULTS;
    const uint32_t algorithm = count_of(options, ALGORITHM), threads = count_of(options, THREADS);
    *recipe = (qb_recipe){.where = {qb_option_value(options, BACKEND).backend,
                                    count_of(options, DEVICE), options->given[DEVICE]}};
    /* These are the settings of plain BP, to which resolve_relay adds legs and memory. */
    recipe->relay =
        (qb_relay_settings){.precision = (qb_precision)count_of(options, PRECISION),
                            .stop = {.first_leg_iterations = count_of(options, MAX_ITER),
                                     .agreeing_quota = UINT32_MAX,
                                     .iterations_per_solution = count_of(options, ITER_PER_NCONV)},
                            .early_exit = count_of(options, EARLY_EXIT),
                            .seed = qb_option_value(options, SEED).whole,
                            .averages_posteriors = count_of(options, OSD_RANKING),
                            .threads = threads ? threads : qb_usable_cores(),
                            .widest_vectors = VECTOR_LEVELS[count_of(options, INSTRUCTION_SET)]};
    QB_TRY(resolve_auto(options, &recipe->automatic));
    QB_TRY(check_scopes(options));
    QB_TRY(resolve_windows(options, &recipe->windows));
    QB_TRY(resolve_scale(options, &recipe->relay.scale));
    QB_TRY(resolve_belief(options, recipe));
    QB_TRY(resolve_osd(options, algorithm == BPOSD, &recipe->osd));
    if ((algorithm != RELAY && algorithm != CORRELATED) || recipe->automatic.version)
        return QB_OK;
    QB_TRY(resolve_relay(options, &recipe->relay));
    if (algorithm == RELAY)
        return resolve_stopping(options, &recipe->relay.stop);
    resolve_correlated(options, recipe);
    return QB_OK;
}
