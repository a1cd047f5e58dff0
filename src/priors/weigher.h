/* A weigher is a composite that gives each shot its own priors, from the user's probabilities and
 * from the heralds that fired, and then runs a stage that takes such batches. */
#ifndef QB_PRIORS_WEIGHER_H
#define QB_PRIORS_WEIGHER_H

#include "priors/given.h"
#include "stage/stage.h"

/* The most bytes of a batch's priors or results per error that pass through pinned memory. */
enum { QB_MOST_PINNED_BYTES = 64 << 20 };

typedef struct qb_weigher {
    qb_stage stage; /* Called as a plain stage, it has the heralds and no given priors. */
    qb_stage *inner;
    qb_array tables, usual_row;
    qb_weigh_numbers numbers;
    /* The most bytes that a batch's rows of priors may take, and so may its given probabilities. */
    size_t most_bytes;
} qb_weigher;

/* The model of `inner` is one that qb_model_with_every_error has made. */
qb_status qb_weigher_create(qb_stage *inner, qb_device *device, qb_arena *arena,
                            qb_weigher **weigher);

/* Decodes a batch as qb_stage_decode does. `step_bits` is NULL, or an array on the host that gets
 * each shot's QB_PRIORS_STEP_BITS. */
qb_status qb_weigh_and_decode(const qb_weigher *weigher, const qb_given *given,
                              const qb_batch *batch, int32_t *step_bits);

#endif
