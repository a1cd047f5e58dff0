/* A detector is idle if no error flips it. A model may declare millions of those, and decoders take
 * memory and time for every detector, so such a model also gets a compact form. So does a model
 * with heralds, whose detectors say which errors are likely and are no checks. */
#ifndef QB_MODEL_COMPACT_H
#define QB_MODEL_COMPACT_H

#include "model/model.h"

typedef struct qb_compact_model {
    /* It has the same errors and variables. Its detectors are those that errors flip, in order,
     * and then one idle detector that stands for all: if any fires, nothing explains the shot. */
    qb_model model;
    uint32_t *detectors; /* For each but the last, its number in the user's model. */
    uint8_t
        *is_used; /* Packed, for each of the user's detectors: whether it is kept or a herald. */
    bool has_idle;
} qb_compact_model;

/* Completes a model whose symptoms are stored. It sets `compact` if most detectors are idle, and
 * then `check_edges` in whichever of the two forms is the graph. */
qb_status qb_index_detectors(qb_model *model);

/* The form of a model that decoders work on. */
static inline const qb_model *qb_graph_of(const qb_model *model) {
    return model->compact ? &model->compact->model : model;
}

#endif
