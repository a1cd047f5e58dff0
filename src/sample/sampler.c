#include "sample/sampler.h"

#include "device/operation.h"

#include <math.h>
#include <string.h>

QB_DEFINE_OPERATION(SAMPLE, sample, .takes_any_input = false);

/* Host threads take shots in runs of about this many flips and bytes. */
enum { WORK_AT_ONCE = 1 << 18 };

/* With this mean, an odd number of flips has probability 1/2 to all the digits of a double. */
static const double MOST_FLIPS_OF_AN_ERROR = 20;

/* The Poisson distribution has under 2^-64 beyond this many standard deviations and flips. */
enum { TAIL_DEVIATIONS = 10, TAIL_FLIPS = 30 };

/* The outcomes of a lottery, each with a weight in proportion to its probability. */
typedef struct odds {
    double *shares;
    size_t count;
    double total;
} odds;

/* This is Kahan's summation. */
static void add_up(odds *outcomes) {
    double total = 0, lost = 0;
    for (size_t k = 0; k < outcomes->count; k++) {
        const double term = outcomes->shares[k] - lost, sum = total + term;
        lost = (sum - total) - term;
        total = sum;
    }
    outcomes->total = total;
}

static void weigh_heralded(const qb_model *model, double boost, double *shares) {
    const qb_heralded_error *cases = model->heralded;
    for (size_t first = 0, end = 0; first < model->num_heralded; first = end) {
        double total = 0;
        for (; end < model->num_heralded && cases[end].herald == cases[first].herald; end++)
            total += cases[end].probability;
        const double mean = fmin(boost * -log1p(-fmin(total, 1)), 2 * MOST_FLIPS_OF_AN_ERROR);
        for (size_t k = first; k < end; k++)
            shares[k] = total > 0 ? mean * cases[k].probability / total : 0;
    }
}

static double boosted_mean_flips(double llr, double boost) {
    return fmin(boost * atanh(exp(-llr)), MOST_FLIPS_OF_AN_ERROR);
}

double qb_mean_flips_of(double llr) {
    return boosted_mean_flips(llr, 1);
}

size_t qb_count_outcomes(const qb_model *model) {
    return model->num_variables + model->num_undetectable + model->num_heralded;
}

static qb_status weigh_outcomes(const qb_model *model, double boost, double *mean_flips) {
    const size_t unheralded = model->num_variables + model->num_undetectable;
    for (size_t k = 0; k < unheralded; k++) {
        QB_TRY(qb_poll_at(k));
        mean_flips[k] = boosted_mean_flips(model->llrs[k], boost);
    }
    weigh_heralded(model, boost, mean_flips + unheralded);
    return QB_OK;
}

qb_status qb_describe_outcomes(const qb_model *model, double *mean_flips, uint32_t *errors) {
    const size_t unheralded = model->num_variables + model->num_undetectable;
    for (size_t k = 0; k < qb_count_outcomes(model); k++)
        errors[k] =
            k < unheralded ? model->likeliest_errors[k] : model->heralded[k - unheralded].error;
    return weigh_outcomes(model, 1, mean_flips);
}

/* An error's share is its mean number of flips, so the total is a shot's mean number. */
static qb_status weigh_errors(const qb_model *model, double boost, qb_arena *arena, odds *errors) {
    errors->count = qb_count_outcomes(model) + 1;
    QB_TAKE(arena, errors->shares, errors->count);
    QB_TRY(weigh_outcomes(model, boost, errors->shares));
    add_up(errors);
    return QB_OK;
}

/* Outcome k is `fewest` + k flips. Shares are relative to the likeliest's, so none overflows. */
static qb_status weigh_flip_counts(qb_flip_count count, qb_arena *arena, odds *counts,
                                   u64 *fewest_flips) {
    const double mean = count.mean;
    const size_t likeliest = (size_t)mean;
    const size_t reach = count.is_exact ? 0 : (size_t)(TAIL_DEVIATIONS * sqrt(mean)) + TAIL_FLIPS;
    const size_t fewest = *fewest_flips = likeliest - qb_min(likeliest, reach);
    double *shares;
    size_t most = likeliest;
    QB_TAKE(arena, shares, likeliest + reach + 1 - fewest);
    shares[likeliest - fewest] = 1;
    for (size_t flips = likeliest; flips > fewest; flips--)
        shares[flips - 1 - fewest] = shares[flips - fewest] * (double)flips / mean;
    for (; most < likeliest + reach && shares[most - fewest] > 0x1p-64; most++)
        shares[most + 1 - fewest] = shares[most - fewest] * mean / (double)(most + 1);
    *counts = (odds){shares, most + 1 - fewest};
    add_up(counts);
    return QB_OK;
}

/* Makes room for `bytes` at the end of the tables, and returns their place. */
static u64 reserve(qb_array *tables, size_t bytes) {
    const size_t place = tables->bytes;
    tables->bytes += qb_round_up(bytes, sizeof(u64));
    return place;
}

static qb_lottery reserve_lottery(qb_array *tables, size_t count) {
    qb_lottery lottery = {.guide_bits = 1};
    while ((size_t)1 << lottery.guide_bits < count)
        lottery.guide_bits++;
    lottery.limits_at = reserve(tables, count * sizeof(u64));
    lottery.guides_at = reserve(tables, sizeof(u32) << lottery.guide_bits);
    return lottery;
}

/* The last outcome also takes the 2^-48 that is held back for rounding. */
static qb_status fill_lottery(char *tables, qb_lottery lottery, const odds *outcomes) {
    u64 *limits = (u64 *)(tables + lottery.limits_at), limit = 0;
    u32 *guides = (u32 *)(tables + lottery.guides_at);
    for (size_t k = 0; outcomes->total > 0 && k < outcomes->count; k++) {
        QB_TRY(qb_poll_at(k));
        limits[k] = limit += (u64)(outcomes->shares[k] / outcomes->total * (0x1p64 - 0x1p16));
    }
    limits[outcomes->count - 1] = UINT64_MAX;
    for (u64 top = 0, k = 0; top >> lottery.guide_bits == 0; top++) {
        QB_TRY(qb_poll_at(top));
        while (limits[k] < top << (64 - lottery.guide_bits))
            k++;
        guides[top] = (u32)k;
    }
    return QB_OK;
}

static qb_effects reserve_effects(qb_array *tables, qb_lists lists, size_t errors, size_t bits) {
    qb_effects effects = {.row_bytes = qb_bytes_for(bits)};
    effects.starts_at = reserve(tables, (errors + 1) * sizeof(u32));
    effects.items_at = reserve(tables, lists.starts[errors] * sizeof(u32));
    effects.offset_at = reserve(tables, effects.row_bytes);
    return effects;
}

static void fill_effects(char *tables, qb_effects effects, qb_lists lists, size_t errors,
                         const uint8_t *offset) {
    memcpy(tables + effects.starts_at, lists.starts, (errors + 1) * sizeof(u32));
    memcpy(tables + effects.items_at, lists.items, lists.starts[errors] * sizeof(u32));
    memcpy(tables + effects.offset_at, offset, effects.row_bytes);
}

/* If `count` is NULL, the errors' own means give it. */
static qb_status make_tables(qb_sampler *self, const qb_model *model, double boost,
                             const qb_flip_count *count, qb_arena *arena, qb_arena *scratch) {
    qb_sample_numbers *numbers = &self->numbers;
    odds errors, flip_counts;
    QB_TRY(weigh_errors(model, boost, scratch, &errors));
    QB_TRY(weigh_flip_counts(count ? *count : (qb_flip_count){errors.total}, scratch, &flip_counts,
                             &numbers->fewest_flips));
    numbers->no_error = errors.count - 1;
    numbers->first_heralded = numbers->no_error - model->num_heralded;
    numbers->heralded_at = reserve(&self->tables, model->num_heralded * 2 * sizeof(u32));
    const size_t rows = model->num_heralded ? model->num_symptoms : numbers->no_error;
    numbers->more_flips = reserve_lottery(&self->tables, flip_counts.count);
    numbers->errors = reserve_lottery(&self->tables, errors.count);
    numbers->detectors = reserve_effects(&self->tables, model->checks, rows, model->num_detectors);
    numbers->observables =
        reserve_effects(&self->tables, model->observables, rows, model->num_observables);
    char *tables;
    QB_TAKE(arena, tables, self->tables.bytes);
    QB_TRY(fill_lottery(tables, numbers->more_flips, &flip_counts));
    QB_TRY(fill_lottery(tables, numbers->errors, &errors));
    fill_effects(tables, numbers->detectors, model->checks, rows, model->detector_offset);
    QB_TRY(qb_poll());
    fill_effects(tables, numbers->observables, model->observables, rows, model->observable_offset);
    u32 *pairs = (u32 *)(tables + numbers->heralded_at);
    for (size_t k = 0; k < model->num_heralded; k++) {
        pairs[2 * k] = model->heralded[k].herald;
        pairs[2 * k + 1] = model->error_symptoms[model->heralded[k].error];
    }
    self->tables.host = tables;
    return QB_OK;
}

static qb_status init(qb_sampler *self, const qb_model *model, double boost,
                      const qb_flip_count *count, qb_arena *arena) {
    *self = (qb_sampler){0};
    qb_arena scratch = {0};
    const qb_status status = make_tables(self, model, boost, count, arena, &scratch);
    qb_arena_free(&scratch);
    return status;
}

qb_status qb_sampler_init(qb_sampler *self, const qb_model *model, double boost, qb_arena *arena) {
    return init(self, model, boost, NULL, arena);
}

qb_status qb_sampler_init_with_count(qb_sampler *self, const qb_model *model, qb_flip_count count,
                                     qb_arena *arena) {
    return init(self, model, 1, &count, arena);
}

/* The complement keeps the shots independent of the memory strengths of the same seed. */
static u64 key_of(uint64_t seed) {
    return qb_mix(~seed);
}

qb_status qb_list_flips(const qb_sampler *self, uint64_t seed, uint64_t shot, size_t room,
                        uint32_t *outcomes, uint32_t *count) {
    const qb_sample_numbers *numbers = &self->numbers;
    const u64 key = qb_random_at(key_of(seed), shot);
    u32 left = qb_draw_flip_count(numbers, self->tables.host, qb_random_at(key, 0));
    QB_REQUIRE(left <= room, QB_ERROR_LIMIT, "a shot has %u faults, in room for %zu", left, room);
    for (*count = 0; left; left--) {
        outcomes[*count] = qb_draw(self->tables.host, numbers->errors, qb_random_at(key, left));
        *count += outcomes[*count] != numbers->no_error;
    }
    return QB_OK;
}

void qb_events_of_flips(const qb_sampler *self, const uint32_t *outcomes, size_t count,
                        uint8_t *events) {
    const qb_buffers buffers = {.tables = self->tables.host, .output = events, .extra = events};
    qb_sample_numbers numbers = self->numbers;
    numbers.observables.row_bytes = 0;
    qb_start_shot(&numbers, buffers, 0);
    for (size_t k = 0; k < count; k++)
        qb_add_flip(&numbers, buffers, outcomes[k], 0);
}

qb_status qb_sample(const qb_sampler *self, qb_queue *queue, qb_space space, qb_shot_range shots,
                    qb_array events, qb_array observables) {
    qb_sample_numbers numbers = self->numbers;
    numbers.key = key_of(shots.seed);
    numbers.first_shot = shots.first;
    if (!observables.bytes)
        numbers.observables.row_bytes = 0;
    const qb_operation_call sampling = {
        &SAMPLE,
        shots.count,
        &numbers,
        {[QB_BUFFER_TABLES] = self->tables,
         [QB_BUFFER_OUTPUT] = events,
         [QB_BUFFER_EXTRA] = observables},
        .variant = numbers.first_heralded != numbers.no_error,
        .grain =
            qb_divide_up(WORK_AT_ONCE, 64 + numbers.fewest_flips + numbers.detectors.row_bytes +
                                           numbers.observables.row_bytes)};
    return qb_run_operation(queue, space, &sampling);
}

qb_status qb_check_shot_range(uint64_t first_shot, size_t num_shots) {
    QB_REQUIRE(!num_shots || num_shots - 1 <= UINT64_MAX - first_shot, QB_ERROR_LIMIT,
               "%zu shots from %llu on go past a seed's 2^64", num_shots,
               (unsigned long long)first_shot);
    return QB_OK;
}

qb_status qb_sample_boosted(const qb_model *model, double boost, uint64_t seed, uint64_t first_shot,
                            size_t num_shots, uint8_t *shots, uint8_t *observables) {
    QB_TRY(qb_check_shot_range(first_shot, num_shots));
    qb_arena arena = {0};
    qb_sampler sampler;
    const size_t observable_bytes = observables ? qb_bytes_for(model->num_observables) : 0;
    qb_status status = qb_sampler_init(&sampler, model, boost, &arena);
    if (status == QB_OK)
        status = qb_sample(&sampler, &(qb_queue){.threads = 1}, QB_ON_HOST,
                           (qb_shot_range){seed, first_shot, num_shots},
                           (qb_array){shots, 0, num_shots * qb_bytes_for(model->num_detectors)},
                           (qb_array){observables, 0, num_shots * observable_bytes});
    qb_arena_free(&arena);
    return status;
}

qb_status qb_model_sample(const qb_model *model, uint64_t seed, uint64_t first_shot,
                          size_t num_shots, uint8_t *shots, uint8_t *observables) {
    QB_REQUIRE_ARGUMENT(model);
    if (num_shots && model->num_detectors)
        QB_REQUIRE_ARGUMENT(shots);
    return qb_sample_boosted(model, 1, seed, first_shot, num_shots, shots, observables);
}
