/* A batch is the shots that a stage decodes in one call, and the room for their records. */
#ifndef QB_STAGE_BATCH_H
#define QB_STAGE_BATCH_H

#include "device/queue.h"
#include "model/model.h"
#include "stage/priors.h"
#include "stage/record.h"

#include <string.h>

typedef struct qb_batch {
    qb_queue *queue;
    /* Where the arrays are. If that is the host and the queue has a device, they are pinned. */
    qb_space space;
    size_t num_shots; /* Never 0. */
    /* A packed row of detection events for each shot. The syndrome to explain is that row XOR the
     * model's offset. */
    qb_array events;
    qb_array records;
    qb_record_layout layout;
    /* A row of priors for each shot, exactly if the stage was made for shots with their own. */
    qb_array priors;
    qb_prior_layout prior_layout;
    /* If set, a stage need not write the posteriors of a shot that it solves. */
    bool posteriors_only_if_unsolved;
    /* If set, nothing reads a record's weight, gap or variables, and a stage may leave undecoded
     * any part of the model that has no bearing on the observables. */
    bool needs_prediction_only;
    /* If set, the stage calls qb_progress_add_shots as shots end. A composite sets this for one of
     * its stages only, so that each of the user's shots counts once. */
    bool counts_progress;
} qb_batch;

static inline size_t qb_event_bytes(const qb_model *model) {
    return qb_bytes_for(model->num_detectors);
}

static inline size_t qb_record_bytes(qb_record_layout layout) {
    return sizeof(uint32_t) * layout.words;
}

/* Takes the batch's records from its queue, in its space. */
static inline qb_status qb_batch_take_records(qb_batch *batch) {
    batch->records = (qb_array){0};
    return qb_queue_take(batch->queue, batch->space,
                         batch->num_shots * qb_record_bytes(batch->layout), &batch->records);
}

/* Takes the batch's priors from its queue, in its space. */
static inline qb_status qb_batch_take_priors(qb_batch *batch) {
    batch->priors = (qb_array){0};
    return qb_queue_take(batch->queue, batch->space,
                         batch->num_shots * sizeof(uint32_t) * batch->prior_layout.words,
                         &batch->priors);
}

/* Takes the batch's events and records from its queue, in its space. */
static inline qb_status qb_batch_take_arrays(qb_batch *batch, const qb_model *model) {
    batch->events = (qb_array){0};
    QB_TRY(qb_queue_take(batch->queue, batch->space, batch->num_shots * qb_event_bytes(model),
                         &batch->events));
    return qb_batch_take_records(batch);
}

/* ---- For stages that work on the host ---- */

static inline const uint8_t *qb_batch_events(const qb_batch *batch, const qb_model *model,
                                             size_t shot) {
    return (const uint8_t *)batch->events.host + shot * qb_event_bytes(model);
}

static inline uint32_t *qb_batch_record(const qb_batch *batch, size_t shot) {
    return (uint32_t *)batch->records.host + shot * batch->layout.words;
}

/* Returns NULL if shots have the model's priors. */
static inline const uint32_t *qb_batch_priors(const qb_batch *batch, size_t shot) {
    const uint32_t *rows = batch->priors.host;
    return batch->priors.bytes ? rows + shot * batch->prior_layout.words : NULL;
}

/* A variable's weight in a shot whose row of priors is `priors`, which may be NULL. */
static inline uint32_t qb_weight_in(const qb_model *model, const uint32_t *priors,
                                    size_t variable) {
    return priors ? qb_own_weight(priors, variable) : model->weights[variable];
}

static inline bool qb_batch_wants_posteriors(const qb_batch *batch, bool solved) {
    return batch->layout.posteriors_at && !(solved && batch->posteriors_only_if_unsolved);
}

/* Makes a record's answer flip nothing. */
static inline void qb_record_clear_flips(uint32_t *record, qb_record_layout layout) {
    memset(record + QB_RECORD_OBSERVABLES, 0,
           sizeof *record * (qb_record_flips_end(layout) - QB_RECORD_OBSERVABLES));
}

/* Adds a variable, with its observables, to a record's answer. */
static inline void qb_record_flip(uint32_t *record, qb_record_layout layout, const qb_model *model,
                                  size_t variable) {
    qb_flip_listed(model->observables, variable, (uint8_t *)(record + QB_RECORD_OBSERVABLES));
    if (layout.variables_at)
        qb_flip_bit((uint8_t *)(record + layout.variables_at), variable);
}

#endif
