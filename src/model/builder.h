/* Builds a model, with the normal form that model.h describes, from errors given one at a time. */
#ifndef QB_MODEL_BUILDER_H
#define QB_MODEL_BUILDER_H

#include "model/model.h"

/* A target is a detector's index, or an observable's index with this bit set. */
#define QB_OBSERVABLE_TARGET 0x80000000U

/* `targets` counts the targets of all errors, including any that cancel in pairs. */
typedef struct qb_model_size {
    uint64_t detectors, observables, errors, targets;
    bool keeps_impossible_errors; /* Errors of p = 0 and p = 1 become variables too. */
} qb_model_size;

typedef struct qb_builder qb_builder;

/* A function that gives the builder every error, in the user's order: qb_builder_add_target for
 * each of its targets, then qb_builder_end_error. It must give exactly as many errors as the size
 * says. */
typedef qb_status (*qb_error_source)(const void *source, qb_builder *builder);

/* Builds the model from `add_errors(source, builder)`. A size past the limits is refused before
 * anything is allocated and before any error is asked for. */
qb_status qb_build_model(qb_model_size size, qb_error_source add_errors, const void *source,
                         qb_model **model);

qb_status qb_builder_add_target(qb_builder *builder, uint32_t target);

/* Ends the error whose targets were just added. The probability must lie in [0, 1]. */
qb_status qb_builder_end_error(qb_builder *builder, double probability);

/* Ends an error whose first target was the detector of its herald. See qb_heralded_error. */
qb_status qb_builder_end_heralded_error(qb_builder *builder, double probability, double prior);

#endif
