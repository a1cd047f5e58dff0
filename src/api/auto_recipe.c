#include "api/auto_recipe.h"

#include <math.h>
#include <stdio.h>

enum {
    /* Below this many edges in half 0, passes are cheap enough to give every shot several. */
    SMALL_EDGES = 1 << 14,
    CROWDED_FAULTS = 40,
    QUIET_FAULTS = 4,
    RESCUE_PASSES = 17,
    /* With more iterations, BP settles on its wrong guess and ranks the errors worse for LSD. */
    RESCUE_ITERATIONS = 5,
    MOST_TREE_ITERATIONS = 1000,
    /* A contest seldom overturns an answer of Relay-BP whose gap is above this, in nats. */
    CLOSE_CALL_GAP = 8,
    SWEEP_ORDER = 10,
    THOROUGH_PASSES_PER_HALF = 96,
};

static const qb_osd_settings LSD = {QB_LSD_CS, SWEEP_ORDER};

typedef struct strengths {
    double first, lowest, highest;
} strengths;

/* A half's priors are sharpened by the other's answer, and then larger gammas pay. */
static const strengths STRENGTHS_BY_HALVES[] = {[1] = {0.1, -0.24, 0.66}, [2] = {0.2, -0.3, 0.8}};

typedef struct model_kind {
    const char *name;
    qb_screening screening;
    uint32_t least_votes, most_votes;
    uint32_t passes_per_half; /* In a contest. */
    uint32_t first_leg_iterations, later_legs;
    double scale, widening;
    bool screens_with_lsd, contests_with_lsd, jitters_widely;
} model_kind;

// clang-format off
/* BP often fails to settle on a graph like a surface code's. Passes that end in LSD differ in a few
 * places each, and splicing them comes as near the lightest solution as matching does. */
static const model_kind GRAPHLIKE = {
    "graphlike", QB_SCREEN_BY_PASSES, .least_votes = 4, .most_votes = 12, .passes_per_half = 24,
    .first_leg_iterations = 40, .later_legs = 10, .scale = 1,
    .screens_with_lsd = true, .contests_with_lsd = true};

/* With this many faults in a shot, some cluster of them defeats every leg. So BP only ranks the
 * errors for LSD. */
static const model_kind CROWDED = {
    "crowded graphlike", QB_SCREEN_BY_PASSES, .least_votes = 4, .most_votes = 8,
    .passes_per_half = 24, .first_leg_iterations = 20, .later_legs = 0, .scale = 0.85,
    .screens_with_lsd = true, .contests_with_lsd = true};

/* On a small code, BP's first solutions are quick and often agree on the wrong class. */
static const model_kind SMALL = {
    "small", QB_SCREEN_BY_PASSES, .least_votes = 8, .most_votes = 20, .passes_per_half = 48,
    .first_leg_iterations = 40, .later_legs = 4, .scale = 1,
    .contests_with_lsd = true, .jitters_widely = true};

/* These are the numbers of correlated decoding's preset balanced. */
static const model_kind LARGE_SPLIT = {
    "large", QB_SCREEN_BY_PASSES, .least_votes = 2, .most_votes = 9, .passes_per_half = 24,
    .first_leg_iterations = 40, .later_legs = 60, .scale = 1, .contests_with_lsd = true};

/* With one basis, no pass makes the next easier, so legs that go on from each other find solutions
 * sooner. LSD in each pass of the contest would leave a GPU waiting for the host half the time.
 * Small gammas find the lighter solutions, but on a code of high distance they seldom find any, so
 * the legs take turns with larger ones. */
static const model_kind LARGE_WHOLE = {
    "large", QB_SCREEN_BY_RELAY, .least_votes = 1, .most_votes = 10, .passes_per_half = 16,
    .first_leg_iterations = 40, .later_legs = 40, .scale = 1, .widening = 0.2};

/* Where faults are this few, the failures come from the lightest sets that mislead BP, which later
 * legs seldom put right. Passes with other priors do, and only the rare heavy shots need them. */
static const model_kind QUIET = {
    "large and quiet", QB_SCREEN_BY_WEIGHT, .least_votes = 2, .most_votes = 9,
    .passes_per_half = 16, .first_leg_iterations = 40, .later_legs = 10, .scale = 1,
    .widening = 0.2, .contests_with_lsd = true, .jitters_widely = true};
// clang-format on

static const model_kind *kind_of(const qb_halves *halves) {
    const qb_model *half = halves->half[0].model;
    if (half->num_edges <= 2 * half->num_variables)
        return lround(qb_faults_of(half).count) < CROWDED_FAULTS ? &GRAPHLIKE : &CROWDED;
    if (half->num_edges < SMALL_EDGES)
        return &SMALL;
    if (halves->count == 2)
        return &LARGE_SPLIT;
    /* Many models have a whole number of faults, and there the sum's last bits must not decide. */
    return qb_faults_of(half).count + 1e-6 < QUIET_FAULTS ? &QUIET : &LARGE_WHOLE;
}

/* The weight that a shot's faults exceed only about once in a hundred times. */
static double rare_weight(const qb_model *model) {
    const qb_faults faults = qb_faults_of(model);
    return (faults.count + 2.5 * sqrt(faults.count) + 1) * faults.weight;
}

/* Wide jitter is about a third of a fault's weight, which lets a pass trade one fault for another.
 */
static double jitter_for(const qb_model *half, bool is_wide) {
    return is_wide ? fmin(fmax(round(1.2 * qb_faults_of(half).weight) / 4, 1), 2) : 1;
}

/* On a chain or a tree, BP is exact if it has no memory, if its messages do not saturate, and if
 * they have time to cross the graph. */
static void suit_a_tree(const qb_model *graph, qb_relay_settings *pass) {
    if (pass->precision == QB_FIXED)
        pass->precision = QB_FLOAT32;
    pass->first_gamma = 0;
    pass->scale = 1;
    pass->stop.first_leg_iterations += (uint32_t)qb_min(graph->num_variables, MOST_TREE_ITERATIONS);
}

void qb_choose_recipe(const qb_halves *halves, qb_recipe *recipe) {
    const qb_model *whole = halves->whole;
    const model_kind *kind = kind_of(halves);
    const strengths gammas = STRENGTHS_BY_HALVES[halves->count];
    const bool is_thorough = recipe->automatic.is_thorough;
    qb_relay_settings *pass = &recipe->pass;
    *pass = recipe->relay;
    pass->first_gamma = gammas.first;
    pass->lowest_gamma = gammas.lowest;
    pass->highest_gamma = gammas.highest;
    pass->widening = kind->widening;
    pass->scale = kind->scale;
    pass->stop = (qb_stop_rule){.first_leg_iterations = kind->first_leg_iterations,
                                .later_leg_iterations = 60,
                                .later_legs = kind->later_legs,
                                .first_leg_quota = 1,
                                .later_leg_quota = 1,
                                .agreeing_quota = UINT32_MAX,
                                .iterations_per_solution = 60};
    if (whole->num_edges <= whole->num_variables + whole->num_detectors)
        suit_a_tree(whole, pass);

    /* The whole model's Relay-BP stops as that of preset balanced does. */
    recipe->relay = *pass;
    qb_stop_rule *stop = &recipe->relay.stop;
    stop->first_leg_iterations = 80;
    stop->later_legs = 400;
    stop->first_leg_quota = stop->later_leg_quota = kind->most_votes;
    stop->agreeing_quota = kind->least_votes;
    recipe->osd = LSD;
    recipe->screening = is_thorough ? QB_SCREEN_NOTHING : kind->screening;
    recipe->trust =
        (qb_trust){CLOSE_CALL_GAP, kind->screening == QB_SCREEN_BY_WEIGHT ? rare_weight(whole) : 0};
    recipe->correlated = (qb_correlated_settings){
        .most_passes = (uint32_t)halves->count *
                           (is_thorough ? THOROUGH_PASSES_PER_HALF : kind->passes_per_half) +
                       1,
        .least_votes = kind->least_votes,
        .iterations_per_vote = 10,
        .most_votes = kind->most_votes,
        .helper_iterations = 20,
        .helper_legs = kind->later_legs ? 5 : 0,
        .paired_share = 0.6,
        .unpaired_share = 0.1,
        .jitter = jitter_for(halves->half[0].model, kind->jitters_widely || is_thorough),
        .seed = pass->seed,
        .screening_solver = kind->screens_with_lsd ? LSD : (qb_osd_settings){0},
        .contest_solver = kind->contests_with_lsd || is_thorough ? LSD : (qb_osd_settings){0},
        .helper_solver = kind->later_legs ? (qb_osd_settings){0} : LSD,
        .rescue_passes = kind->contests_with_lsd || is_thorough ? 0 : RESCUE_PASSES,
        .rescue_iterations = RESCUE_ITERATIONS,
        .rescue_jitter = jitter_for(whole, true),
        .votes_on_ties = true};
}

void qb_describe_recipe(const qb_halves *halves, const qb_recipe *recipe, char *text, size_t size) {
    const qb_correlated_settings *passes = &recipe->correlated;
    const qb_relay_settings *pass = &recipe->pass;
    static const char *const PRECISIONS[] = {"fixed", "float32", "float64"};
    static const char *const SCREENINGS[] = {[QB_SCREEN_BY_PASSES] = "passes",
                                             [QB_SCREEN_BY_RELAY] = "legs of Relay-BP",
                                             [QB_SCREEN_BY_WEIGHT] =
                                                 "one leg and, for heavy shots, passes"};
    char screening[120] = "";
    if (recipe->screening != QB_SCREEN_NOTHING)
        snprintf(screening, sizeof screening, "%s%s until %u to %u agree, then for shots in doubt ",
                 SCREENINGS[recipe->screening],
                 passes->screening_solver.method == QB_NO_OSD ? "" : " with LSD",
                 passes->least_votes, passes->most_votes);
    snprintf(text, size,
             "auto version %u, for a %s model %s: look-up of single faults, then %sa contest of %u "
             "passes%s; precision %s, "
             "alpha %g, gamma0 %g, gammas from %g up to %g, jitter %g",
             recipe->automatic.version, kind_of(halves)->name,
             halves->count == 2 ? "in two correlated halves" : "taken whole", screening,
             passes->most_passes,
             passes->contest_solver.method == QB_NO_OSD ? ", then a rescue with LSD" : " with LSD",
             PRECISIONS[pass->precision], pass->scale, pass->first_gamma, pass->lowest_gamma,
             pass->highest_gamma + pass->widening, passes->jitter);
}
