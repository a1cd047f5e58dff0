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

/* The number of flips in a shot: a Poisson number of this mean or, if `is_exact`, just so many. */
typedef struct qb_flip_count {
    double mean;
    bool is_exact;
} qb_flip_count;

/* Makes a sampler whose flips fall on the errors as usual, but come in another number. */
qb_status qb_sampler_init_with_count(qb_sampler *sampler, const qb_model *model,
                                     qb_flip_count count, qb_arena *arena);

/* The mean number of flips of an unheralded error with this log-likelihood ratio. */
double qb_mean_flips_of(double llr);

/* The outcomes of a model's lottery are its variables, its undetectable errors and its heralded
 * errors. The second function gives each one's mean number of flips, and its error. */
size_t qb_count_outcomes(const qb_model *model);
qb_status qb_describe_outcomes(const qb_model *model, double *mean_flips, uint32_t *errors);

/* Lists the outcomes of a shot's flips, in the order in which they act. */
qb_status qb_list_flips(const qb_sampler *sampler, uint64_t seed, uint64_t shot, size_t room,
                        uint32_t *outcomes, uint32_t *count);

/* Writes the packed detection events of a shot with these outcomes. */
void qb_events_of_flips(const qb_sampler *sampler, const uint32_t *outcomes, size_t count,
                        uint8_t *events);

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
