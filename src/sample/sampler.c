#include "sample/sampler.h"

#include "base/bits.h"

#include <math.h>
#include <string.h>

/* With this mean, an odd number has probability 1/2 to all the digits of a double. */
static const double MOST_FLIPS_OF_AN_ERROR = 20;

/* The Poisson distribution has under 2^-64 beyond this many standard deviations and flips. */
enum { TAIL_DEVIATIONS = 10, TAIL_FLIPS = 30 };

static qb_status take_lottery(qb_lottery *lottery, size_t count, qb_arena *arena) {
    lottery->count = count;
    for (lottery->guide_bits = 1; (size_t)1 << lottery->guide_bits < count;)
        lottery->guide_bits++;
    QB_TAKE(arena, lottery->limits, count);
    QB_TAKE(arena, lottery->guides, (size_t)1 << lottery->guide_bits);
    return QB_OK;
}

/* Returns the sum of the shares. The last outcome also takes the 2^-48 that rounding may need. */
static double fill_lottery(const qb_lottery *lottery, const double *shares) {
    double total = 0, lost = 0;
    for (size_t k = 0; k < lottery->count; k++) {
        const double term = shares[k] - lost, sum = total + term;
        lost = (sum - total) - term;
        total = sum;
    }
    uint64_t limit = 0;
    for (size_t k = 0; total > 0 && k < lottery->count; k++)
        lottery->limits[k] = limit += (uint64_t)(shares[k] / total * (0x1p64 - 0x1p16));
    lottery->limits[lottery->count - 1] = UINT64_MAX;
    for (uint64_t top = 0, k = 0; top >> lottery->guide_bits == 0; top++) {
        while (lottery->limits[k] < top << (64 - lottery->guide_bits))
            k++;
        lottery->guides[top] = (uint32_t)k;
    }
    return total;
}

static size_t draw(const qb_lottery *lottery, uint64_t bits) {
    size_t outcome = lottery->guides[bits >> (64 - lottery->guide_bits)];
    while (lottery->limits[outcome] < bits)
        outcome++;
    return outcome;
}

static qb_status prepare_errors(qb_sampler *self, double boost, qb_arena *arena, qb_arena *scratch,
                                double *mean_flips) {
    const qb_model *model = self->model;
    const size_t count = model->num_variables + model->num_undetectable;
    double *means;
    QB_TAKE(scratch, means, count + 1);
    for (size_t k = 0; k < count; k++)
        means[k] = fmin(boost * atanh(exp(-model->llrs[k])), MOST_FLIPS_OF_AN_ERROR);
    QB_TRY(take_lottery(&self->errors, count + 1, arena));
    *mean_flips = fill_lottery(&self->errors, means);
    return QB_OK;
}

/* The shares are relative to the likeliest count's, so that none overflows. */
static qb_status prepare_counts(qb_sampler *self, double mean, qb_arena *arena, qb_arena *scratch) {
    const size_t likeliest = (size_t)mean;
    const size_t reach = (size_t)(TAIL_DEVIATIONS * sqrt(mean)) + TAIL_FLIPS;
    const size_t fewest = self->fewest_flips = likeliest - qb_min(likeliest, reach);
    double *shares;
    size_t most = likeliest;
    QB_TAKE(scratch, shares, likeliest + reach + 1 - fewest);
    shares[likeliest - fewest] = 1;
    for (size_t flips = likeliest; flips > fewest; flips--)
        shares[flips - 1 - fewest] = shares[flips - fewest] * (double)flips / mean;
    for (; most < likeliest + reach && shares[most - fewest] > 0x1p-64; most++)
        shares[most + 1 - fewest] = shares[most - fewest] * mean / (double)(most + 1);
    QB_TRY(take_lottery(&self->more_flips, most + 1 - fewest, arena));
    fill_lottery(&self->more_flips, shares);
    return QB_OK;
}

qb_status qb_sampler_init(qb_sampler *self, const qb_model *model, double boost, qb_arena *arena) {
    *self = (qb_sampler){.model = model};
    qb_arena scratch = {0};
    double mean_flips = 0;
    qb_status status = prepare_errors(self, boost, arena, &scratch, &mean_flips);
    if (status == QB_OK)
        status = prepare_counts(self, mean_flips, arena, &scratch);
    qb_arena_free(&scratch);
    return status;
}

uint64_t qb_sampling_key(uint64_t seed) {
    /* Not the key of the same seed's gammas. */
    return qb_mix(~seed);
}

void qb_sampler_fill(const qb_sampler *self, uint64_t seed, uint64_t first_shot, size_t count,
                     uint8_t *shots, uint8_t *observables) {
    const qb_model *model = self->model;
    const size_t shot_bytes = qb_bytes_for(model->num_detectors);
    const size_t row_bytes = qb_bytes_for(model->num_observables);
    for (size_t k = 0; k < count; k++) {
        const uint64_t key = qb_random_at(qb_sampling_key(seed), first_shot + k);
        memcpy(shots + k * shot_bytes, model->detector_offset, shot_bytes);
        if (observables)
            memcpy(observables + k * row_bytes, model->observable_offset, row_bytes);
        for (size_t left = self->fewest_flips + draw(&self->more_flips, qb_random_at(key, 0)); left;
             left--) {
            const size_t error = draw(&self->errors, qb_random_at(key, left));
            if (error == self->errors.count - 1)
                continue;
            qb_flip_listed(model->checks, error, shots + k * shot_bytes);
            if (observables)
                qb_flip_listed(model->observables, error, observables + k * row_bytes);
        }
    }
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
    uint8_t no_detectors;
    const qb_status status = qb_sampler_init(&sampler, model, boost, &arena);
    if (status == QB_OK)
        qb_sampler_fill(&sampler, seed, first_shot, num_shots, shots ? shots : &no_detectors,
                        observables);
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
