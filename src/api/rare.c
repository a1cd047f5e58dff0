#include "api/rare.h"

#include "api/decoder.h"
#include "compose/count.h"
#include "rare/fault_list.h"

static qb_status make_sampler(const qb_decoder *decoder, qb_flip_count faults, qb_arena *arena,
                              qb_sampler *sampler) {
    QB_TRY(qb_sampler_init_with_count(sampler, decoder->model, faults, arena));
    return qb_device_copy(decoder->stages.placement.device, "the sampler's tables", arena,
                          &sampler->tables);
}

static qb_status draw_failures(qb_decoder *decoder, qb_flip_count faults, qb_shot_range shots,
                               qb_counts *counts, qb_fault_lists lists, qb_arena *arena) {
    qb_sampler sampler;
    QB_TRY(make_sampler(decoder, faults, arena, &sampler));
    QB_TAKE(arena, counts->failing_shots, lists.count);
    QB_TRY(qb_sample_and_count(decoder->stages.pipeline, &sampler, decoder->stages.whole, shots,
                               counts));
    for (size_t k = 0; k < qb_min(counts->failures, lists.count); k++) {
        QB_TRY(qb_poll_at(k));
        u32 *list = lists.words + k * lists.list_words;
        QB_TRY(qb_list_flips(&sampler, shots.seed, counts->failing_shots[k],
                             lists.list_words - QB_LIST_FAULTS, list + QB_LIST_FAULTS,
                             &list[QB_LIST_LENGTH]));
    }
    return QB_OK;
}

qb_status qb_draw_failures(qb_decoder *decoder, qb_flip_count faults, qb_shot_range shots,
                           qb_counts *counts, qb_fault_lists lists) {
    qb_arena arena = {0};
    const qb_status status = draw_failures(decoder, faults, shots, counts, lists, &arena);
    counts->failing_shots = NULL;
    qb_arena_free(&arena);
    return status;
}

static qb_status find_neighbours(qb_decoder *decoder) {
    qb_neighbours *neighbours = &decoder->neighbours;
    if (!neighbours->tables.host)
        QB_TRY(qb_neighbours_init(neighbours, decoder->model, &decoder->arena));
    return qb_device_share(decoder->stages.placement.device, "the faults' neighbours",
                           &neighbours->tables);
}

static qb_status walk_failures(qb_decoder *decoder, qb_postselection postselection, qb_walk walk,
                               qb_fault_lists walkers, qb_arena *arena) {
    qb_judge judge;
    qb_sampler births;
    QB_TRY(qb_judge_init(&judge, decoder->stages.whole, postselection, arena));
    QB_TRY(make_sampler(decoder, (qb_flip_count){walk.births}, arena, &births));
    QB_TRY(find_neighbours(decoder));
    return qb_run_walk(decoder->stages.pipeline, &judge, &births, &decoder->neighbours, walk,
                       walkers);
}

qb_status qb_walk_failures(qb_decoder *decoder, qb_postselection postselection, qb_walk walk,
                           qb_fault_lists walkers) {
    qb_arena arena = {0};
    const qb_status status = walk_failures(decoder, postselection, walk, walkers, &arena);
    qb_arena_free(&arena);
    return status;
}

qb_status qb_events_of_lists(const qb_model *model, qb_fault_lists lists, uint8_t *events) {
    qb_arena arena = {0};
    qb_sampler sampler;
    const qb_status status =
        qb_sampler_init_with_count(&sampler, model, (qb_flip_count){0}, &arena);
    for (size_t k = 0; status == QB_OK && k < lists.count; k++) {
        const u32 *list = lists.words + k * lists.list_words;
        qb_events_of_flips(&sampler, list + QB_LIST_FAULTS, list[QB_LIST_LENGTH],
                           events + k * qb_event_bytes(model));
    }
    qb_arena_free(&arena);
    return status;
}

qb_status qb_draw_clusters(qb_decoder *decoder, uint64_t seed, qb_fault_lists lists) {
    QB_REQUIRE(decoder->model->num_variables && lists.list_words > QB_LIST_FAULTS, QB_ERROR_INVALID,
               "there is no fault to start a cluster from");
    QB_TRY(find_neighbours(decoder));
    return qb_grow_clusters(&decoder->neighbours, seed, lists);
}
