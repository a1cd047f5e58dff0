#include "window/stream.h"

#include "stage/rehearsal.h"

static const qb_timeline *timeline_of(const qb_rolling *self) {
    return &self->windows->plan->timeline;
}

static size_t size_of_round(const qb_rolling *self, size_t index, size_t length) {
    const qb_timeline *timeline = timeline_of(self);
    return qb_list_length(timeline->detectors, qb_like_round(timeline, index, length));
}

/* The length that windows are cut for until the stream ends. */
static size_t open_length(const qb_rolling *self) {
    return self->repeats ? QB_UNKNOWN_LENGTH : timeline_of(self)->rounds.count;
}

/* The shortest length, other than the model's own, at which a repeating stream may end. From there
 * on the last window is always of one kind. */
static size_t shortest_length(const qb_rolling *self) {
    const qb_timeline *timeline = timeline_of(self);
    const size_t last = qb_last_window_rounds(self->windows->plan), period = timeline->period;
    const size_t least =
        qb_max(last + 1, timeline->head + qb_max(last, qb_shortest_repetition(timeline, period) +
                                                           timeline->tail));
    return least + (timeline->rounds.count % period + period - least % period) % period;
}

size_t qb_rolling_round_size(const qb_rolling *self, bool is_last) {
    const size_t count = timeline_of(self)->rounds.count;
    if (is_last || (!self->repeats && self->rounds_pushed + 1 >= count))
        return size_of_round(self, count - 1, count);
    return size_of_round(self, self->rounds_pushed, open_length(self));
}

size_t qb_rolling_committed_rounds(const qb_rolling *self) {
    return self->has_ended ? self->rounds_pushed : self->windows_done * self->windows->plan->commit;
}

void qb_rolling_reset(qb_rolling *self) {
    self->has_ended = false;
    self->rounds_pushed = self->windows_done = self->next_position = 0;
    memset(self->batch.records.host, 0, self->batch.records.bytes);
    for (size_t shot = 0; shot < self->batch.num_shots; shot++) {
        qb_batch_record(&self->batch, shot)[QB_RECORD_CONVERGED] = true;
        qb_batch_record(&self->batch, shot)[QB_RECORD_GAP] = QB_NO_RIVAL;
    }
}

static qb_status check_length(const qb_rolling *self, bool is_last) {
    const qb_timeline *timeline = timeline_of(self);
    const size_t length = self->rounds_pushed + 1, own = timeline->rounds.count;
    QB_REQUIRE(!self->has_ended, QB_ERROR_INVALID, "the stream has ended; reset it to start anew");
    QB_REQUIRE(self->repeats || is_last == (length == own), QB_ERROR_INVALID,
               "the model%s, so a stream must have exactly its %zu rounds, but round %zu is %s",
               timeline->period ? " has a probability above 1/2"
                                : "'s rounds do not repeat, or are too few to show it",
               own, length, is_last ? "given as the last" : "not given as the last");
    if (!is_last || (length == own && own > qb_last_window_rounds(self->windows->plan)))
        return QB_OK;
    QB_REQUIRE(
        length >= shortest_length(self), QB_ERROR_INVALID,
        "the stream would end after %zu rounds, but with these windows it needs %zu or more; "
        "decode shorter runs as batches",
        length, shortest_length(self));
    QB_REQUIRE(length % timeline->period == own % timeline->period, QB_ERROR_INVALID,
               "the stream would end after %zu rounds, but the model repeats every %zu, so the "
               "length must differ from its %zu by a multiple of that",
               length, timeline->period, own);
    return QB_OK;
}

/* Appends a round to each shot's ring of events. The round need not end on a byte's boundary, and
 * the rest of its last byte is cleared, since the ring holds only long-committed rounds there. */
static void store_round(const qb_rolling *self, const uint8_t *events, size_t count) {
    const qb_window_place place = self->step.place;
    const qb_timeline *timeline = timeline_of(self);
    const size_t row_bytes = qb_bytes_for(count), shift = self->next_position % 8;
    const size_t first = self->next_position / 8, byte_mask = place.bit_mask / 8;
    for (size_t shot = 0; shot < self->batch.num_shots; shot++, events += row_bytes) {
        uint8_t *ring = (uint8_t *)self->step.states.host + shot * sizeof(u32) * place.state_words;
        unsigned bits = ring[first & byte_mask] & ((1U << shift) - 1);
        for (size_t k = 0; k <= row_bytes; k++, bits >>= 8) {
            bits |= k < row_bytes ? (unsigned)events[k] << shift : 0;
            ring[(first + k) & byte_mask] = (uint8_t)bits;
        }
        /* A model with an offset never counts as repeating, so its positions are the stream's. */
        for (size_t at = self->next_position; !self->repeats && at < self->next_position + count;
             at++)
            if (qb_bit(timeline->graph->detector_offset, timeline->detectors.items[at]))
                qb_flip_bit(ring, at & place.bit_mask);
    }
}

/* Decodes a window, of which the stream has all rounds up to `end`, which is at `end_position`. */
static qb_status decode_window(qb_rolling *self, qb_window window, size_t end,
                               uint32_t end_position) {
    qb_window_step *step = &self->step;
    QB_TRY(qb_kind_of_window(self->windows, window, &step->kind));
    step->place.first_detector = end_position;
    for (size_t round = window.first; round < end; round++)
        step->place.first_detector -= (u32)size_of_round(self, round, window.length);
    step->place.is_first = !self->windows_done;
    qb_batch part;
    const qb_status status = qb_decode_window(step, &self->batch, &part);
    if (status != QB_OK && self->queue.device)
        qb_device_drain(self->queue.device, self->queue.index);
    self->queue.mark = (qb_queue_mark){0};
    return status;
}

qb_status qb_rolling_push(qb_rolling *self, const uint8_t *events, size_t num_detectors,
                          bool is_last) {
    const qb_window_plan *plan = self->windows->plan;
    const size_t end = self->rounds_pushed + 1, size = qb_rolling_round_size(self, is_last);
    QB_TRY(check_length(self, is_last));
    QB_REQUIRE(num_detectors == size, QB_ERROR_INVALID, "%s round has %zu detectors, not %zu",
               is_last ? "the last" : "this", size, num_detectors);
    store_round(self, events, size);
    if (is_last || end == self->windows_done * plan->commit + qb_last_window_rounds(plan)) {
        if (self->queue.device)
            QB_TRY(qb_device_require_usable(self->queue.device));
        const qb_window window =
            qb_window_at(plan, self->windows_done, is_last ? end : open_length(self));
        QB_TRY(decode_window(self, window, end, self->next_position + (u32)size));
        self->windows_done++;
    }
    self->next_position += (u32)size;
    self->rounds_pushed = end;
    self->has_ended = is_last;
    return QB_OK;
}

typedef struct rehearsed {
    qb_rolling *stream;
    qb_window window;
} rehearsed;

/* The made-up shots are far noisier than real ones, so that OSD takes all the memory it may need.
 */
static qb_status rehearse_window(void *context) {
    qb_rolling *self = ((rehearsed *)context)->stream;
    const qb_window window = ((rehearsed *)context)->window;
    const qb_window_kind *kind;
    QB_TRY(qb_kind_of_window(self->windows, window, &kind));
    const qb_model *model = kind->model;
    memset(self->step.states.host, 0, self->step.states.bytes);
    for (size_t shot = 0; shot < self->batch.num_shots; shot++)
        for (size_t k = 0; model->num_variables && k < model->num_detectors; k++)
            qb_flip_listed(model->checks, qb_random_at(shot, k) % model->num_variables,
                           (uint8_t *)self->step.states.host +
                               shot * sizeof(u32) * self->step.place.state_words);
    return decode_window(self, window, window.first, 0);
}

static qb_status rehearse_once(qb_rolling *self, qb_window window, const qb_window_kind **former) {
    const qb_window_kind *kind;
    QB_TRY(qb_kind_of_window(self->windows, window, &kind));
    if (kind == *former)
        return QB_OK;
    *former = kind;
    return qb_rehearse(&self->queue, 1, rehearse_window, &(rehearsed){self, window});
}

/* Goes through the model's own windows, and those of a longer run until their kinds repeat. */
static qb_status rehearse_all(qb_rolling *self) {
    const qb_window_plan *plan = self->windows->plan;
    const qb_timeline *timeline = &plan->timeline;
    const size_t length = timeline->rounds.count, last = qb_last_window_rounds(plan);
    const size_t windows = self->repeats
                               ? qb_divide_up(timeline->head, plan->commit) + timeline->period
                               : qb_divide_up(length - last, plan->commit);
    const qb_window_kind *former = NULL;
    for (size_t number = 0; number < windows; number++)
        QB_TRY(rehearse_once(self, qb_window_at(plan, number, open_length(self)), &former));
    if (length > last)
        QB_TRY(rehearse_once(self, qb_window_at(plan, length, length), &former));
    if (!self->repeats)
        return QB_OK;
    return rehearse_once(self, qb_window_at(plan, shortest_length(self), shortest_length(self)),
                         &former);
}

static bool has_offsets(const qb_model *model) {
    for (size_t k = 0; k < qb_bytes_for(model->num_errors); k++)
        if (model->error_offset[k])
            return true;
    return false;
}

static void free_queue(void *queue) {
    qb_queue_free(queue);
}

qb_status qb_rolling_init(qb_rolling *self, qb_windows *windows, size_t num_shots, size_t threads,
                          qb_arena *arena) {
    const qb_timeline *timeline = &windows->plan->timeline;
    const size_t last = qb_last_window_rounds(windows->plan);
    *self = (qb_rolling){windows,
                         {windows->device, 0, threads},
                         .repeats = timeline->period && !has_offsets(timeline->graph)};
    QB_REQUIRE(self->repeats || timeline->rounds.count > last, QB_ERROR_INVALID,
               "the model's %zu rounds do not repeat, and fit in one window, so there is nothing "
               "to stream; make the decoder from a model of more rounds or, if its rounds were not "
               "found, with detector_rounds",
               timeline->rounds.count);
    const size_t widest = qb_longest_list(timeline->detectors, timeline->rounds.count);
    size_t ring_bits = 32;
    /* store_round writes up to two bytes past a round. */
    while (ring_bits < last * widest + 16)
        ring_bits *= 2;
    QB_REQUIRE(ring_bits <= 1U << 31, QB_ERROR_LIMIT, "the window is too long for a stream");
    self->batch =
        (qb_batch){&self->queue, QB_ON_HOST, num_shots,
                   .layout = qb_stage_layout(&(qb_stage){.model = timeline->graph}, false, false)};
    u32 *records, *states;
    QB_TAKE(arena, records, num_shots * self->batch.layout.words);
    QB_TAKE(arena, states, num_shots * (ring_bits / 32));
    self->batch.records = (qb_array){records, 0, num_shots * qb_record_bytes(self->batch.layout)};
    self->step = (qb_window_step){.states = {states, 0, num_shots * (ring_bits / 8)},
                                  .place = {(u32)(ring_bits / 32), (u32)(ring_bits - 1)}};
    QB_TRY(qb_arena_defer(arena, free_queue, &self->queue));
    QB_TRY(rehearse_all(self));
    qb_rolling_reset(self);
    return QB_OK;
}
