#include "compose/escalate.h"

#include "compose/subset.h"

typedef struct escalation {
    qb_stage stage;
    qb_stage *first, *second;
    qb_whose_effort effort;
} escalation;

/* Gives some unsolved shots to the second stage. `tried` holds the first stage's records. */
static qb_status hand_on(const escalation *self, const qb_batch *tried, qb_subset shots,
                         const qb_batch *batch) {
    qb_batch part = self->second->reads_posteriors ? *tried : *batch;
    part.num_shots = shots.count;
    part.counts_progress = false;
    QB_TRY(qb_batch_take_arrays(&part, self->stage.model));
    QB_TRY(qb_gather(tried, tried->events, shots, part.events));
    if (tried->priors.bytes) {
        QB_TRY(qb_batch_take_priors(&part));
        QB_TRY(qb_gather(tried, tried->priors, shots, part.priors));
    }
    if (self->second->reads_posteriors)
        QB_TRY(qb_gather(tried, tried->records, shots, part.records));
    QB_TRY(qb_stage_decode(self->second, &part));
    return qb_scatter_records(&part, shots, self->effort == QB_FIRST_EFFORT ? QB_RECORD_ANSWER : 0,
                              batch);
}

static qb_status decode(qb_stage *stage, const qb_batch *batch) {
    const escalation *self = (escalation *)stage;
    /* If the second stage needs posteriors that the caller does not, the first gets longer records.
     */
    const bool lengthens = self->second->reads_posteriors && !batch->layout.posteriors_at;
    qb_batch tried = *batch;
    if (lengthens) {
        tried.layout = qb_stage_layout(stage, batch->layout.variables_at, true);
        tried.posteriors_only_if_unsolved = !batch->queue->rehearses;
        QB_TRY(qb_batch_take_records(&tried));
    }
    QB_TRY(qb_stage_decode(self->first, &tried));
    if (lengthens)
        QB_TRY(qb_drop_posteriors(&tried, batch));

    qb_subset unsolved;
    QB_TRY(qb_select_zeros(batch, batch->records, QB_RECORD_CONVERGED, &unsolved));
    const size_t prior_bytes = sizeof(u32) * batch->prior_layout.words;
    const size_t at_once = qb_min(qb_stage_batch_shots(self->second, tried.layout),
                                  qb_divide_up(self->second->chunking.bytes, prior_bytes + 1));
    const qb_queue_mark mark = batch->queue->mark;
    for (size_t start = 0; start < unsolved.count; start += at_once) {
        const qb_subset shots = {unsolved.list, start, qb_min(at_once, unsolved.count - start)};
        QB_TRY(hand_on(self, &tried, shots, batch));
        batch->queue->mark = mark;
    }
    return QB_OK;
}

qb_status qb_escalate(qb_stage *first, qb_stage *second, qb_whose_effort effort, qb_arena *arena,
                      qb_stage **stage) {
    escalation *self;
    QB_TAKE(arena, self, 1);
    *self = (escalation){*first, first, second, effort};
    self->stage.decode = decode;
    if (second->reads_posteriors)
        self->stage.scratch_bytes_per_shot = qb_max(
            first->scratch_bytes_per_shot, qb_record_bytes(qb_stage_layout(first, true, true)));
    *stage = &self->stage;
    return QB_OK;
}
