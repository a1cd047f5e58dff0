/* Finds a model's variable by a hash of its symptom. The hash is linear: that of two errors
 * together is the XOR of theirs. It has 64 bits, so symptoms are not compared as well. */
#ifndef QB_MODEL_SYMPTOM_INDEX_H
#define QB_MODEL_SYMPTOM_INDEX_H

#include "model/detector_hash.h"
#include "model/model.h"

#define QB_NO_VARIABLE UINT32_MAX

typedef struct qb_symptom_index {
    uint64_t *hashes; /* For each variable. */
    uint32_t *slots;  /* Each holds a variable plus 1, or 0. At most half are in use. */
    size_t num_slots;
} qb_symptom_index;

static inline uint64_t qb_observables_hash(const qb_model *model, size_t variable) {
    uint64_t hash = 0;
    const qb_lists lists = model->observables;
    for (uint32_t k = lists.starts[variable]; k < lists.starts[variable + 1]; k++)
        hash ^= qb_random_at(2, lists.items[k]);
    return hash;
}

/* Without `with_observables`, variables may share a hash, and the likeliest of them is found. */
qb_status qb_index_symptoms(const qb_model *model, bool with_observables, qb_arena *arena,
                            qb_symptom_index *index);

/* Returns QB_NO_VARIABLE if no variable has the hash. */
uint32_t qb_variable_with(const qb_symptom_index *index, uint64_t hash);

#endif
