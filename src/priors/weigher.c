#include "priors/weigher.h"

#include "compose/copy_rows.h"
#include "device/operation.h"
#include "priors/doubts.h"
#include "priors/step_operation.h"

QB_DEFINE_OPERATION(WEIGH, weigh, .in_any_order = 1 << QB_BUFFER_COUNTERS);
QB_DEFINE_OPERATION(STEP, step, .takes_any_input = false);

enum {
    ITEMS_AT_ONCE = 1 << 16,
    /* A batch needs many shots, or its slowest ones set its time, and rows of priors are long. So
     * they may take more memory than a batch's other arrays. */
    HOST_FACTOR = 8,
    SHARE_OF_DEVICE_MEMORY = 64,
    MOST_BYTES = 1 << 30,
};

/* One batch's weighing, as a stage so that qb_stage_decode moves the batch to the host if need be.
 */
typedef struct weighing {
    qb_stage stage;
    const qb_weigher *weigher;
    qb_given given;
    int32_t *step_bits;
    /* The device left more in doubt than it could list, so the host must start anew. */
    bool device_gave_up;
} weighing;

/* Fills the rows of priors of a batch whose events are still the user's. */
static qb_status fill_rows(weighing *self, const qb_batch *batch) {
    const qb_weigher *weigher = self->weigher;
    const qb_model *model = weigher->stage.model;
    const size_t row_bytes = weigher->usual_row.bytes;
    qb_weigh_numbers numbers = weigher->numbers;
    qb_array input, doubts = {0};
    QB_TRY(qb_load_given(&self->given, model, batch, &input, &numbers));
    if (batch->space == QB_ON_DEVICE)
        QB_TRY(qb_start_doubts(batch->queue, &numbers, &doubts));
    QB_TRY(qb_copy_rows(
        batch,
        &(qb_row_copy){
            weigher->usual_row, {0}, batch->priors, {row_bytes}, batch->num_shots, row_bytes}));
    /* A host thread takes whole shots, so that it alone flips bits in their rows. */
    const size_t width = numbers.items_per_shot;
    const qb_operation_call call = {&WEIGH,
                                    batch->num_shots * width,
                                    &numbers,
                                    {weigher->tables, input, batch->priors, doubts, batch->events},
                                    .variant = numbers.form + 4 * numbers.precision +
                                               16 * (model->num_heralded != 0),
                                    .grain = width * qb_divide_up(ITEMS_AT_ONCE, width + 1)};
    QB_TRY(qb_run_operation(batch->queue, batch->space, &call));
    if (batch->space == QB_ON_DEVICE)
        QB_TRY(qb_settle_doubts(batch, &numbers, doubts, self->given.first, &self->device_gave_up));
    const qb_operation_call stepping = {
        &STEP,
        numbers.precision == QB_FIXED ? batch->num_shots : 0,
        &(qb_step_numbers){numbers.layout.words, numbers.num_variables},
        {[QB_BUFFER_OUTPUT] = batch->priors},
        .grain = qb_divide_up(64 * (size_t)ITEMS_AT_ONCE, numbers.num_variables + 1)};
    return qb_run_operation(batch->queue, batch->space, &stepping);
}

/* XORs the flips at word `flips_at` of each row of priors into a run of each row of an array. */
static qb_status apply_flips(const qb_batch *batch, size_t flips_at, qb_array to, qb_rows to_rows,
                             size_t run_bytes) {
    const qb_rows flips = {sizeof(u32) * batch->prior_layout.words, sizeof(u32) * flips_at};
    return qb_copy_rows(batch, &(qb_row_copy){batch->priors, flips, to, to_rows, batch->num_shots,
                                              run_bytes, .xors = true});
}

static qb_status fetch_step_bits(const qb_batch *batch, int32_t *step_bits) {
    qb_array words = {0};
    QB_TRY(qb_queue_take(batch->queue, batch->space, batch->num_shots * sizeof *step_bits, &words));
    const qb_rows from = {sizeof(u32) * batch->prior_layout.words,
                          sizeof(u32) * QB_PRIORS_STEP_BITS};
    QB_TRY(qb_copy_rows(
        batch,
        &(qb_row_copy){
            batch->priors, from, words, {sizeof *step_bits}, batch->num_shots, sizeof *step_bits}));
    QB_TRY(qb_queue_fetch(batch->queue, batch->space, &words));
    memcpy(step_bits, words.host, words.bytes);
    return QB_OK;
}

/* An error that a shot makes likelier than not is taken to have happened, as in a model. So its
 * detectors are flipped before decoding, and its observables after. */
static qb_status decode_in_place(weighing *self, const qb_batch *batch) {
    const qb_weigher *weigher = self->weigher;
    const qb_weigh_numbers *numbers = &weigher->numbers;
    const qb_model *model = weigher->stage.model;
    const qb_rows event_rows = {qb_event_bytes(model)};
    qb_batch own = *batch;
    own.prior_layout = numbers->layout;
    QB_TRY(qb_batch_take_priors(&own));
    QB_TRY(fill_rows(self, &own));
    if (self->device_gave_up)
        return QB_OK;
    own.events = (qb_array){0};
    QB_TRY(qb_queue_take(own.queue, own.space, batch->events.bytes, &own.events));
    QB_TRY(qb_copy_rows(&own,
                        &(qb_row_copy){batch->events, {0}, own.events, {0}, 1, own.events.bytes}));
    QB_TRY(
        apply_flips(&own, numbers->event_flips_at, own.events, event_rows, event_rows.row_bytes));
    QB_TRY(qb_stage_decode(weigher->inner, &own));
    QB_TRY(apply_flips(&own, numbers->observable_flips_at, own.records,
                       (qb_rows){qb_record_bytes(own.layout), sizeof(u32) * QB_RECORD_OBSERVABLES},
                       qb_bytes_for(model->num_observables)));
    return self->step_bits ? fetch_step_bits(&own, self->step_bits) : QB_OK;
}

static qb_array rows_of(qb_array whole, const qb_batch *batch, size_t first, size_t count) {
    const size_t row_bytes = whole.bytes / batch->num_shots;
    return (qb_array){(char *)whole.host + first * row_bytes, 0, count * row_bytes};
}

/* Rows that are bound for a device take pinned memory, so a long batch then goes in parts. */
static qb_status decode_on_host(const weighing *self, const qb_batch *batch) {
    qb_queue *queue = batch->queue;
    const qb_queue_mark mark = queue->mark;
    const size_t at_once = queue->device
                               ? qb_divide_up(QB_MOST_PINNED_BYTES, self->weigher->usual_row.bytes)
                               : batch->num_shots;
    for (size_t done = 0; done < batch->num_shots; done += at_once) {
        weighing own = *self;
        qb_batch part = *batch;
        part.num_shots = qb_min(at_once, batch->num_shots - done);
        part.events = rows_of(batch->events, batch, done, part.num_shots);
        part.records = rows_of(batch->records, batch, done, part.num_shots);
        own.given.first += done;
        own.step_bits = self->step_bits ? self->step_bits + done : NULL;
        QB_TRY(qb_fetch_given(&own.given, self->stage.model, &part));
        QB_TRY(decode_in_place(&own, &part));
        queue->mark = mark;
    }
    return QB_OK;
}

static qb_status decode_weighing(qb_stage *stage, const qb_batch *batch) {
    weighing *self = (weighing *)stage;
    return batch->space == QB_ON_HOST ? decode_on_host(self, batch) : decode_in_place(self, batch);
}

qb_status qb_weigh_and_decode(const qb_weigher *weigher, const qb_given *given,
                              const qb_batch *batch, int32_t *step_bits) {
    weighing self = {weigher->stage, weigher, *given};
    self.step_bits = step_bits;
    self.stage.decode = decode_weighing;
    /* Rows of priors are far longer than what they are made from, so the device makes them. */
    if (self.stage.takes_device_batches) {
        QB_TRY(qb_stage_decode_in(QB_ON_DEVICE, &self.stage, batch));
        if (!self.device_gave_up)
            return QB_OK;
        self.device_gave_up = false;
    }
    return qb_stage_decode_in(QB_ON_HOST, &self.stage, batch);
}

static qb_status decode_by_heralds(qb_stage *stage, const qb_batch *batch) {
    return qb_weigh_and_decode((qb_weigher *)stage, &(qb_given){0}, batch, NULL);
}

/* Appends to the tables, or only counts the bytes if they have no memory yet. Returns the place. */
static u64 append(qb_array *tables, const void *data, size_t bytes) {
    const size_t place = tables->bytes;
    if (tables->host)
        memcpy((char *)tables->host + place, data, bytes);
    tables->bytes += qb_round_up(bytes, sizeof(double));
    return place;
}

typedef struct error_tables {
    qb_lists by_symptom;
    qb_weighed_error *errors;
    double *herald_priors;
} error_tables;

static qb_status list_errors(const qb_model *model, qb_arena *scratch, error_tables *listed) {
    const size_t count = model->num_errors;
    uint32_t *places;
    QB_TRY(qb_list_by_key(model->error_symptoms, count, model->num_symptoms, scratch,
                          &listed->by_symptom));
    QB_TAKE(scratch, listed->errors, count);
    QB_TAKE(scratch, listed->herald_priors, count);
    QB_TAKE(scratch, places, count);
    for (uint32_t k = 0; k < count; k++) {
        QB_TRY(qb_poll_at(k));
        const uint32_t error = listed->by_symptom.items[k];
        listed->errors[k] =
            (qb_weighed_error){model->error_probabilities[error], error, QB_NO_HERALD};
        places[error] = k;
    }
    for (size_t k = 0; k < model->num_heralded; k++) {
        listed->errors[places[model->heralded[k].error]].herald = model->heralded[k].herald;
        listed->herald_priors[places[model->heralded[k].error]] = model->heralded[k].prior;
    }
    return QB_OK;
}

static void append_tables(qb_weigher *self, const qb_model *model, const error_tables *listed) {
    qb_weigh_numbers *numbers = &self->numbers;
    qb_array *tables = &self->tables;
    const size_t errors = model->num_errors, rows = model->num_symptoms;
    const size_t start_bytes = (rows + 1) * sizeof(u32);
    const qb_lists checks = model->checks, observables = model->observables;
    tables->bytes = 0;
    numbers->errors_at = append(tables, listed->errors, errors * sizeof *listed->errors);
    numbers->error_starts_at = append(tables, listed->by_symptom.starts, start_bytes);
    numbers->symptoms_at = append(tables, model->error_symptoms, errors * sizeof(u32));
    numbers->herald_priors_at =
        append(tables, listed->herald_priors, model->num_heralded ? errors * sizeof(double) : 0);
    numbers->detector_starts_at = append(tables, checks.starts, start_bytes);
    numbers->detectors_at = append(tables, checks.items, checks.starts[rows] * sizeof(u32));
    numbers->observable_starts_at = append(tables, observables.starts, start_bytes);
    numbers->observables_at =
        append(tables, observables.items, observables.starts[rows] * sizeof(u32));
}

static qb_status make_tables(qb_weigher *self, qb_arena *arena, qb_arena *scratch) {
    error_tables listed;
    char *tables;
    QB_TRY(list_errors(self->stage.model, scratch, &listed));
    append_tables(self, self->stage.model, &listed);
    QB_TAKE(arena, tables, self->tables.bytes);
    self->tables.host = tables;
    append_tables(self, self->stage.model, &listed);
    return QB_OK;
}

static qb_status make_usual_row(qb_weigher *self, qb_arena *arena) {
    const qb_model *model = self->stage.model;
    qb_weigh_numbers *numbers = &self->numbers;
    *numbers = (qb_weigh_numbers){
        .layout = qb_prior_layout_for(model->num_variables, self->stage.precision),
        .num_errors = (u32)model->num_errors,
        .num_variables = (u32)model->num_variables,
        .event_bytes = (u32)qb_event_bytes(model),
        .precision = self->stage.precision,
        .items_per_shot = (u32)model->num_symptoms};
    numbers->event_flips_at = numbers->layout.words;
    numbers->observable_flips_at =
        numbers->event_flips_at + 2 * (u32)qb_divide_up(model->num_detectors, 64);
    numbers->layout.words =
        numbers->observable_flips_at + 2 * (u32)qb_divide_up(model->num_observables, 64);
    u32 *row;
    QB_TAKE(arena, row, numbers->layout.words);
    for (size_t v = 0; v < model->num_variables; v++)
        qb_set_own_llr(row, numbers->layout, numbers->precision, v, model->llrs[v]);
    self->usual_row = (qb_array){row, 0, numbers->layout.words * sizeof *row};
    return QB_OK;
}

qb_status qb_weigher_create(qb_stage *inner, qb_device *device, qb_arena *arena,
                            qb_weigher **weigher) {
    qb_weigher *self;
    QB_TAKE(arena, self, 1);
    *self = (qb_weigher){*inner, inner,
                         .most_bytes = qb_min(MOST_BYTES, HOST_FACTOR * inner->chunking.bytes)};
    self->stage.decode = decode_by_heralds;
    QB_TRY(make_usual_row(self, arena));
    qb_arena scratch = {0};
    const qb_status status = make_tables(self, arena, &scratch);
    qb_arena_free(&scratch);
    QB_TRY(status);
    /* In float64 every bit of a logarithm counts, so only the host's will do. */
    self->stage.takes_device_batches =
        device && device->info.limits.has_float64 && inner->precision != QB_FLOAT64;
    if (device)
        self->most_bytes = QB_MOST_PINNED_BYTES;
    if (self->stage.takes_device_batches) {
        const qb_gpu_limits *limits = &device->info.limits;
        self->most_bytes = qb_min(MOST_BYTES, limits->memory_bytes / SHARE_OF_DEVICE_MEMORY);
        QB_TRY(qb_device_share(device, "the model's errors", &self->tables));
        QB_TRY(qb_device_share(device, "the model's priors", &self->usual_row));
    }
    self->stage.chunking.shots =
        qb_min(inner->chunking.shots, self->most_bytes / self->usual_row.bytes);
    *weigher = self;
    return QB_OK;
}
