/* Brings errors, given one at a time, into normal form. */
#ifndef QB_MODEL_BUILDER_H
#define QB_MODEL_BUILDER_H

#include "model/model.h"

/* A target is a detector's index, or an observable's index with this bit set. */
#define QB_OBSERVABLE_TARGET 0x80000000U

typedef struct qb_model_size {
    uint64_t detectors, observables, errors, targets;
} qb_model_size;

typedef struct qb_builder qb_builder;

/* Gives a builder exactly the errors that the size promised, in the user's order. */
typedef qb_status (*qb_error_source)(const void *source, qb_builder *builder);

/* Checks the size against the limits before it allocates or asks for any error. */
qb_status qb_build_model(qb_model_size size, qb_error_source add_errors, const void *source,
                         qb_model **model);

qb_status qb_builder_add_target(qb_builder *builder, uint32_t target);

/* Ends the error whose targets were just added. The probability must lie in [0, 1]. */
qb_status qb_builder_end_error(qb_builder *builder, double probability);

#endif
