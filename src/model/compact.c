#include "model/compact.h"

#include "base/progress.h"

#include <string.h>

/* This many idle detectors cost less than compacting each shot would. */
enum { HARMLESS_IDLE_DETECTORS = 4096 };

/* Renumbers the detectors in the symptom table. `used` is `is_used`, as words. */
static qb_status renumber(qb_model *model, const uint64_t *used, qb_arena *scratch) {
    qb_compact_model *compact = model->compact;
    const size_t words = qb_divide_up(model->num_detectors, 64);
    const size_t entries = model->checks.starts[model->num_symptoms];
    uint32_t *used_before; /* For each word. */
    QB_TAKE(scratch, used_before, words);
    for (uint32_t word = 0, kept = 0; word < words; word++) {
        used_before[word] = kept;
        for (uint64_t bits = used[word]; bits; bits &= bits - 1, kept++) {
            compact->detectors[kept] = 64 * word + (uint32_t)__builtin_ctzll(bits);
            if (qb_bit(model->detector_offset, compact->detectors[kept]))
                qb_flip_bit(compact->model.detector_offset, kept);
        }
    }
    for (size_t k = 0; k < entries; k++) {
        QB_TRY(qb_poll_at(k));
        const uint32_t detector = model->checks.items[k];
        const uint64_t below = used[detector / 64] & ((UINT64_C(1) << detector % 64) - 1);
        compact->model.checks.items[k] =
            used_before[detector / 64] + (uint32_t)__builtin_popcountll(below);
    }
    return QB_OK;
}

static qb_status make_compact(qb_model *model, const uint64_t *used, size_t num_used,
                              qb_arena *scratch) {
    qb_arena *arena = &model->arena;
    qb_compact_model *compact;
    QB_TAKE(arena, compact, 1);
    /* The copy shares the model's arrays but for those replaced here, and owns none. */
    memcpy(&compact->model, model, sizeof *model);
    compact->model.arena = (qb_arena){0};
    compact->model.num_heralded = 0; /* The heralds are not among its detectors. */
    compact->model.num_detectors = num_used + 1;
    QB_TAKE(arena, compact->model.checks.items, model->checks.starts[model->num_symptoms]);
    QB_TAKE(arena, compact->model.detector_offset, qb_bytes_for(num_used + 1));
    QB_TAKE(arena, compact->detectors, num_used);
    QB_TAKE(arena, compact->is_used, qb_bytes_for(model->num_detectors));
    memcpy(compact->is_used, used, qb_bytes_for(model->num_detectors));
    size_t num_heralds = 0;
    for (size_t k = 0; k < model->num_heralded; k++) {
        const uint32_t herald = model->heralded[k].herald;
        QB_REQUIRE(!(used[herald / 64] >> herald % 64 & 1), QB_ERROR_INVALID,
                   "D%u is the herald of error %u, so no error may flip it as a detector", herald,
                   model->heralded[k].error);
        num_heralds += !qb_bit(compact->is_used, herald);
        compact->is_used[herald / 8] |= (uint8_t)(1U << herald % 8);
    }
    compact->has_idle = num_used + num_heralds < model->num_detectors;
    model->compact = compact;
    return renumber(model, used, scratch);
}

static qb_status compact_if_mostly_idle(qb_model *model, qb_arena *scratch) {
    uint64_t *used;
    size_t num_used = 0;
    QB_TAKE(scratch, used, qb_divide_up(model->num_detectors, 64));
    for (size_t k = 0; k < model->checks.starts[model->num_symptoms]; k++) {
        QB_TRY(qb_poll_at(k));
        const uint32_t detector = model->checks.items[k];
        num_used += !(used[detector / 64] >> detector % 64 & 1);
        used[detector / 64] |= UINT64_C(1) << detector % 64;
    }
    if (!model->num_heralded &&
        model->num_detectors - num_used <= qb_max(num_used, HARMLESS_IDLE_DETECTORS))
        return QB_OK;
    return make_compact(model, used, num_used, scratch);
}

qb_status qb_index_detectors(qb_model *model) {
    qb_arena scratch = {0};
    const qb_status status = compact_if_mostly_idle(model, &scratch);
    qb_arena_free(&scratch);
    QB_TRY(status);
    qb_model *graph = model->compact ? &model->compact->model : model;
    return qb_list_by_key(graph->checks.items, graph->num_edges, graph->num_detectors,
                          &model->arena, &graph->check_edges);
}
