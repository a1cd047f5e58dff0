/* A model in normal form: a Tanner graph of distinct, detectable errors with 0 < p <= 1/2, and the
 * map back to the user's errors. */
#ifndef QB_MODEL_MODEL_H
#define QB_MODEL_MODEL_H

#include "base/memory.h"
#include "model/lists.h"
#include "model/weight.h"

#include <stdatomic.h>

/* Up to this many observables, a class of solutions is their bits. */
enum { QB_CLASS_BITS = 32 };

/* The stated limits. They keep every index within 32 bits and every sum of messages in range. */
enum {
    QB_MAX_DETECTORS = 1 << 26,
    QB_MAX_OBSERVABLES = 1 << 24,
    QB_MAX_ERRORS = 1 << 26,
    QB_MAX_TARGETS = 1 << 29,
    QB_MAX_ERROR_DEGREE = 1 << 22,
    QB_MAX_NESTING = 1000,
};

struct qb_model {
    qb_arena arena;
    atomic_size_t references;
    size_t num_detectors, num_observables, num_errors, num_variables, num_edges, num_undetectable;

    /* Per variable, in order of first appearance. An edge's number is its place in checks.items.
     * The errors that flip only observables follow the variables, for the sampler's sake. */
    qb_lists checks, observables;
    double *llrs; /* ln((1 - p) / p) */
    uint32_t *weights;
    /* Solutions predict the same if their variables' classes have the same xor. With 1 to 32
     * observables, a class is their bits. With more, or with none, it is a hash of the prediction.
     */
    uint32_t *classes;
    uint32_t *likeliest_errors; /* The user's error that stands for the variable. */

    /* Per detector. */
    qb_lists check_edges;

    /* Errors with p > 1/2 are taken to have happened. These are they and what they flip, packed. */
    uint8_t *error_offset, *detector_offset, *observable_offset;

    /* Per error of the user's: ln((1 - p) / p) as given, infinite for p = 0 and p = 1. */
    double *error_llrs;
};

/* Takes a reference, which qb_model_free gives back. */
qb_model *qb_model_retain(const qb_model *model);

#endif
