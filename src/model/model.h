/* A model: the user's errors, and their normal form, which is the graph that decoders work on.
 *
 * An error's *symptom* is the set of detectors and observables that it flips. The normal form is
 * made from the errors, in the user's order, by three rules:
 * 1. An error with p > 1/2 is assumed to have happened. Its symptom goes into the offsets, and it
 *    goes on with probability 1 - p, which is that of the assumption being wrong.
 * 2. An error that then has p = 0, or that flips no detector, takes no part in decoding.
 * 3. The other errors merge, by symptom, into *variables*. Adding an error of probability q to a
 *    variable of probability p gives p(1 - q) + q(1 - p).
 *
 * The model also keeps every error's own probability and symptom, so that these rules can be
 * applied again to other probabilities. */
#ifndef QB_MODEL_MODEL_H
#define QB_MODEL_MODEL_H

#include "base/memory.h"
#include "model/coordinates.h"
#include "model/lists.h"
#include "model/weight.h"

#include <stdatomic.h>

/* The most observables for which a logical class (see `classes`) is exact and not a hash. */
enum { QB_CLASS_BITS = 32 };

/* The limits that docs/models.md states. They keep every index within 32 bits, and keep a
 * variable's sum of messages from overflowing. */
enum {
    QB_MAX_DETECTORS = 1 << 26,
    QB_MAX_OBSERVABLES = 1 << 24,
    QB_MAX_ERRORS = 1 << 26,
    QB_MAX_TARGETS = 1 << 29,
    QB_MAX_ERROR_DEGREE = 1 << 22,
    QB_MAX_NESTING = 1000,
};

/* One of the disjoint cases of a herald, which is a detector that fires if any of its cases
 * happens. In the model, the case is an error of probability 0, which is what it has unless the
 * herald fires. */
typedef struct qb_heralded_error {
    uint32_t error, herald;
    double probability; /* Of this case, in any one shot. */
    double prior;       /* The error's probability, for decoding, in a shot whose herald fires. */
} qb_heralded_error;

struct qb_model {
    qb_arena arena;
    atomic_size_t references;
    size_t num_detectors, num_observables, num_errors, num_variables, num_edges, num_undetectable;

    /* ---- Per row of the symptom table ----
     *
     * A row lists the detectors (`checks`) and the observables of one symptom. There are
     * `num_symptoms` rows, in three runs:
     * - `num_variables` variables, in the order in which rule 3 first meets them. An edge of the
     *   Tanner graph is numbered by its place in checks.items, where the first `num_edges` entries
     *   are the variables'.
     * - `num_undetectable` errors that flip only observables and have 0 < p < 1. The sampler draws
     *   each of them separately, so these rows alone may repeat a symptom.
     * - The remaining symptoms, in order of first appearance: those whose errors all have p = 0 or
     *   p = 1, and the empty symptom if an error has it. Other probabilities could make a variable
     *   of any that has a detector. QB_MAX_ERROR_DEGREE has not been checked for these rows. */
    size_t num_symptoms;
    qb_lists checks, observables;

    /* ---- Per variable, then per undetectable error: the first two runs of rows ---- */

    double *llrs;      /* ln((1 - p) / p) of the merged probability, so finite and not negative. */
    uint32_t *weights; /* The LLR, rounded to a whole number of 1 / QB_WEIGHT_UNITS. */
    /* The XOR of its variables' classes is a solution's logical class, which tells whether two
     * solutions make the same prediction. With 1 to QB_CLASS_BITS observables, a class is the mask
     * of the observables flipped. With more, it is a hash of them. With none, the prediction is the
     * set of errors itself, and a class is a hash of the variable's index. */
    uint32_t *classes;
    /* The user's error that stands for the row in results: the likeliest of those merged into it
     * (after rule 1), and the first of them on a tie. */
    uint32_t *likeliest_errors;

    /* ---- Per detector ---- */

    /* The edges that meet the detector. A model that has a `compact` form has them only there. */
    qb_lists check_edges;
    qb_coordinate_program coordinates; /* qb_unroll_coordinates gives each detector's. */

    struct qb_compact_model *compact; /* NULL for most models. See compact.h. */

    /* Set for a window, whose observables only tell its solutions apart. Those of an error of two
     * parts need not be the sum of the parts'. */
    bool has_loose_observables;

    /* ---- The offsets ---- */

    /* Packed masks of the errors with p > 1/2, and of the detectors and observables that those
     * errors flip together. A decoder XORs them into each syndrome and each answer. */
    uint8_t *error_offset, *detector_offset, *observable_offset;

    /* ---- Per error, in the user's order ---- */

    double *error_probabilities; /* Exactly as given, anywhere in [0, 1]. */
    double *error_llrs;          /* ln((1 - p) / p) of those: infinite for p = 0 and p = 1. */
    /* The first row of the symptom table that holds the error's symptom, whatever its probability.
     * Two errors have the same symptom exactly if they have the same entry, and an entry below
     * `num_variables` is a variable. qb_list_by_key turns this into each row's list of errors. */
    uint32_t *error_symptoms;

    /* ---- Per heralded error, sorted by herald and then by error ---- */

    size_t num_heralded;
    qb_heralded_error *heralded;
};

/* The log-likelihood ratio of one error, which is infinite for p = 0 and p = 1. */
double qb_error_llr(double probability);

/* Makes the model that shots with their own priors are decoded on. It skips rule 2 for errors that
 * flip a detector, since a shot may give those any probability. The caller frees it. */
qb_status qb_model_with_every_error(const qb_model *model, qb_model **copy);

/* The mean number of faults in a shot, and the mean weight of a fault in nats. A heralded error has
 * the weight that it gets when its herald fires. */
typedef struct qb_faults {
    double count, weight;
} qb_faults;

qb_faults qb_faults_of(const qb_model *model);

/* Whether a variable is ruled out, as can be in a model with every error, or is so unlikely that a
 * small change of its prior would rule it out. */
bool qb_has_nearly_impossible_errors(const qb_model *model);

/* Lists each detector's variables. The model is a graph in the sense of qb_graph_of. */
qb_status qb_list_variables_of_detectors(const qb_model *model, qb_arena *arena, qb_lists *lists);

/* Makes a place for a model, which the arena then frees. */
qb_status qb_model_holder(qb_arena *arena, qb_model ***holder);

/* Takes a reference to the model, which qb_model_free gives back. */
qb_model *qb_model_retain(const qb_model *model);

#endif
