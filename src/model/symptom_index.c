#include "model/symptom_index.h"

#include "base/progress.h"

static uint32_t *slot_for(const qb_symptom_index *index, uint64_t hash) {
    for (uint64_t at = hash;; at++) {
        uint32_t *slot = &index->slots[at & (index->num_slots - 1)];
        if (!*slot || index->hashes[*slot - 1] == hash)
            return slot;
    }
}

qb_status qb_index_symptoms(const qb_model *model, bool with_observables, qb_arena *arena,
                            qb_symptom_index *index) {
    for (index->num_slots = 2; index->num_slots < 2 * model->num_variables;)
        index->num_slots *= 2;
    QB_TAKE(arena, index->slots, index->num_slots);
    QB_TAKE(arena, index->hashes, model->num_variables);
    for (uint32_t v = 0; v < model->num_variables; v++) {
        QB_TRY(qb_poll_at(v));
        index->hashes[v] = with_observables ? qb_observables_hash(model, v) : 0;
        for (uint32_t k = model->checks.starts[v]; k < model->checks.starts[v + 1]; k++)
            index->hashes[v] ^= qb_detector_hash(model->checks.items[k]);
        uint32_t *slot = slot_for(index, index->hashes[v]);
        if (!*slot || model->weights[v] < model->weights[*slot - 1])
            *slot = v + 1;
    }
    return QB_OK;
}

uint32_t qb_variable_with(const qb_symptom_index *index, uint64_t hash) {
    return *slot_for(index, hash) - 1;
}
