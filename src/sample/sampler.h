/* Samples shots from a model, at a cost that follows the errors that fire.
 *
 * An error of probability p acts as a Poisson number of flips, of mean -ln(1 - 2p) / 2, since that
 * number is odd with probability p. So a shot draws its total of flips, and then an error for each.
 * Both draws are integer look-ups of random bits that depend on the seed and the shot's index
 * alone. src/sample/sample.cl makes the same ones.
 *
 * Saved results rest on these very shots: no change may alter them. */
#ifndef QB_SAMPLE_SAMPLER_H
#define QB_SAMPLE_SAMPLER_H

#include "model/model.h"

/* Picks outcome k for the 64 random bits above limits[k - 1] and up to limits[k]. The search starts
 * at the guide of the bits' highest `guide_bits`. */
typedef struct qb_lottery {
    uint64_t *limits;
    uint32_t *guides;
    size_t count;
    unsigned guide_bits;
} qb_lottery;

typedef struct qb_sampler {
    const qb_model *model;
    size_t fewest_flips;
    qb_lottery more_flips;
    /* The variables, then the undetectable errors, then one that flips nothing. */
    qb_lottery errors;
} qb_sampler;

/* `boost` multiplies every error's mean number of flips. */
qb_status qb_sampler_init(qb_sampler *sampler, const qb_model *model, double boost,
                          qb_arena *arena);

/* Writes packed rows. `observables` may be NULL. */
void qb_sampler_fill(const qb_sampler *sampler, uint64_t seed, uint64_t first_shot, size_t count,
                     uint8_t *shots, uint8_t *observables);

/* qb_model_sample, with a boost. */
qb_status qb_sample_boosted(const qb_model *model, double boost, uint64_t seed, uint64_t first_shot,
                            size_t num_shots, uint8_t *shots, uint8_t *observables);

/* Fails if the range's last index has more than 64 bits. */
qb_status qb_check_shot_range(uint64_t first_shot, size_t num_shots);

/* From which a seed's shots take their own keys. */
uint64_t qb_sampling_key(uint64_t seed);

#endif
