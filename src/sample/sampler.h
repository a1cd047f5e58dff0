/* Samples shots from a model, at a cost that follows the errors that fire.
 *
 * An error of probability p acts as a Poisson number of flips, of mean -ln(1 - 2p) / 2, since that
 * number is odd with probability p. So a shot draws its total of flips, and then an error for each.
 * Both draws are integer look-ups of random bits that depend on the seed and the shot's index
 * alone, so the host and every device sample the same shots.
 *
 * A herald whose cases add up to p gets a mean of -ln(1 - p), shared among them, so that it has
 * some flips with probability p. Only its first flip counts, which keeps the cases disjoint.
 *
 * Users' saved results name these very shots by seed and index, so no change may alter them. */
#ifndef QB_SAMPLE_SAMPLER_H
#define QB_SAMPLE_SAMPLER_H

#include "device/queue.h"
#include "model/model.h"
#include "sample/sample_operation.h"

typedef struct qb_sampler {
    qb_array tables; /* To sample on a device, first give these to qb_device_share. */
    qb_sample_numbers numbers;
} qb_sampler;

/* `boost` multiplies every error's mean number of flips. */
qb_status qb_sampler_init(qb_sampler *sampler, const qb_model *model, double boost,
                          qb_arena *arena);

typedef struct qb_shot_range {
    uint64_t seed, first;
    size_t count;
} qb_shot_range;

/* Writes packed rows into arrays in `space`. If `observables` has no bytes, none are written. */
qb_status qb_sample(const qb_sampler *sampler, qb_queue *queue, qb_space space, qb_shot_range shots,
                    qb_array events, qb_array observables);

/* Does what qb_model_sample does, with a boost. */
qb_status qb_sample_boosted(const qb_model *model, double boost, uint64_t seed, uint64_t first_shot,
                            size_t num_shots, uint8_t *shots, uint8_t *observables);

/* Fails if the range's last index has more than 64 bits. */
qb_status qb_check_shot_range(uint64_t first_shot, size_t num_shots);

#endif
