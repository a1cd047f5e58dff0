#include "priors/given.h"

/* Dense rows pass to a device through this much pinned memory at a time. */
enum { STAGING_BYTES = 8 << 20 };

unsigned qb_given_form(const qb_priors *arrays) {
    if (arrays->row_starts)
        return QB_GIVEN_SPARSE;
    return arrays->values         ? QB_GIVEN_DOUBLES
           : arrays->float_values ? QB_GIVEN_FLOATS
                                  : QB_GIVEN_NONE;
}

qb_status qb_check_given(const qb_priors *arrays, const qb_model *model, size_t num_shots) {
    const bool has_values = arrays->values || arrays->float_values;
    QB_REQUIRE(!arrays->values || !arrays->float_values, QB_ERROR_INVALID,
               "priors: values and float_values are both set, but only one may be");
    if (!arrays->row_starts) {
        QB_REQUIRE(!arrays->errors, QB_ERROR_INVALID,
                   "priors: errors is set, but row_starts is NULL");
        QB_REQUIRE(has_values || !model->num_errors, QB_ERROR_INVALID, "priors: values is NULL");
        return QB_OK;
    }
    const size_t *starts = arrays->row_starts;
    for (size_t shot = 0; shot < num_shots; shot++) {
        QB_TRY(qb_poll_at(shot));
        QB_REQUIRE(starts[shot] <= starts[shot + 1], QB_ERROR_INVALID,
                   "priors: the row of shot %zu ends before it starts", shot);
        QB_REQUIRE(starts[shot + 1] - starts[shot] <= model->num_errors, QB_ERROR_INVALID,
                   "priors: shot %zu has %zu entries, but the model has %zu errors", shot,
                   starts[shot + 1] - starts[shot], model->num_errors);
    }
    QB_REQUIRE(starts[num_shots] == starts[0] || (has_values && arrays->errors), QB_ERROR_INVALID,
               "priors: %s is NULL", has_values ? "errors" : "values");
    return QB_OK;
}

static size_t longest_row(const size_t *starts, size_t num_shots) {
    size_t longest = 0;
    for (size_t shot = 0; shot < num_shots; shot++)
        longest = qb_max(longest, starts[shot + 1] - starts[shot]);
    return longest;
}

static size_t value_bytes(const qb_priors *arrays) {
    return arrays->values ? sizeof(double) : arrays->float_values ? sizeof(float) : 0;
}

size_t qb_given_row_bytes(const qb_priors *arrays, const qb_model *model, size_t num_shots) {
    if (!arrays->row_starts)
        return model->num_errors * value_bytes(arrays);
    return sizeof(u32) +
           longest_row(arrays->row_starts, num_shots) * (sizeof(u32) + sizeof(double));
}

static double value_at(const qb_priors *arrays, size_t index) {
    return arrays->values ? arrays->values[index] : arrays->float_values[index];
}

qb_status qb_refuse_probability(size_t shot, size_t error, double probability) {
    return QB_FAIL(
        QB_ERROR_INVALID,
        "priors: shot %zu gives error %zu the value %.17g, but a probability lies in [0, 1]", shot,
        error, probability);
}

static qb_status check_dense(const qb_given *given, size_t errors, size_t first, size_t count) {
    const qb_priors arrays = given->arrays;
    for (size_t shot = first; shot < first + count; shot++) {
        const size_t start = (shot - given->rows_before) * errors;
        /* Counting, with no early exit, lets the compiler use vectors. */
        size_t valid = 0;
        for (size_t k = start; arrays.values && k < start + errors; k++)
            valid += qb_is_probability(arrays.values[k]);
        for (size_t k = start; !arrays.values && k < start + errors; k++)
            valid += (arrays.float_values[k] >= 0) & (arrays.float_values[k] <= 1);
        for (size_t error = 0; valid < errors; error++)
            if (!qb_is_probability(value_at(&arrays, start + error)))
                return qb_refuse_probability(shot, error, value_at(&arrays, start + error));
        QB_TRY(qb_poll());
    }
    return QB_OK;
}

/* The address of a batch's first dense row, in whichever space the rows are. */
static const char *first_dense_row(const qb_given *given, const qb_model *model) {
    const qb_priors *arrays = &given->arrays;
    const void *values = arrays->values ? (const void *)arrays->values : arrays->float_values;
    return (const char *)values +
           (given->first - given->rows_before) * model->num_errors * value_bytes(arrays);
}

static qb_status upload_dense(const qb_given *given, const qb_model *model, const qb_batch *batch,
                              qb_array *input) {
    qb_queue *queue = batch->queue;
    const size_t row_bytes = input->bytes / batch->num_shots;
    const size_t at_once = qb_min(batch->num_shots, qb_divide_up(STAGING_BYTES, row_bytes));
    qb_array staging = {0};
    QB_TRY(qb_queue_take(queue, QB_ON_DEVICE, input->bytes, input));
    QB_TRY(qb_queue_take(queue, QB_ON_HOST, at_once * row_bytes, &staging));
    for (size_t done = 0; done < batch->num_shots; done += at_once) {
        const size_t count = qb_min(at_once, batch->num_shots - done);
        QB_TRY(check_dense(given, model->num_errors, given->first + done, count));
        if (done)
            QB_TRY(qb_queue_wait(queue));
        memcpy(staging.host, first_dense_row(given, model) + done * row_bytes, count * row_bytes);
        QB_TRY(qb_queue_write(queue, input->device, done * row_bytes, staging.host,
                              count * row_bytes));
    }
    return QB_OK;
}

static qb_status load_dense(const qb_given *given, const qb_model *model, const qb_batch *batch,
                            qb_array *input) {
    *input =
        (qb_array){.bytes = batch->num_shots * model->num_errors * value_bytes(&given->arrays)};
    if (!input->bytes)
        return QB_OK;
    if (given->space == QB_ON_DEVICE) {
        input->device = (uintptr_t)first_dense_row(given, model);
        return QB_OK;
    }
    if (batch->space == QB_ON_DEVICE)
        return upload_dense(given, model, batch, input);
    input->host = (void *)first_dense_row(given, model);
    return check_dense(given, model->num_errors, given->first, batch->num_shots);
}

static qb_status copy_sparse_row(const qb_priors *arrays, size_t num_errors, size_t shot,
                                 u32 *errors, double *values) {
    const size_t first = arrays->row_starts[shot], count = arrays->row_starts[shot + 1] - first;
    for (size_t k = 0; k < count; k++) {
        const u32 error = errors[k] = arrays->errors[first + k];
        values[k] = value_at(arrays, first + k);
        QB_REQUIRE(error < num_errors, QB_ERROR_INVALID,
                   "priors: shot %zu names error %u, but the model has %zu errors", shot, error,
                   num_errors);
        QB_REQUIRE(!k || errors[k - 1] < error, QB_ERROR_INVALID,
                   "priors: shot %zu names error %u after error %u, but a row's errors must rise",
                   shot, error, errors[k - 1]);
        if (!qb_is_probability(values[k]))
            return qb_refuse_probability(shot, error, values[k]);
    }
    return QB_OK;
}

static qb_status load_sparse(const qb_given *given, const qb_model *model, const qb_batch *batch,
                             qb_array *input, qb_weigh_numbers *numbers) {
    const size_t *starts = given->arrays.row_starts + given->first, shots = batch->num_shots;
    const size_t entries = starts[shots] - starts[0];
    numbers->given_values_at = qb_round_up((shots + 1) * sizeof(u32), sizeof(double));
    numbers->given_errors_at = numbers->given_values_at + entries * sizeof(double);
    /* Heralds can change any symptom, and otherwise only those of the entries change. */
    numbers->by_entry = !model->num_heralded;
    if (numbers->by_entry)
        numbers->items_per_shot = (u32)longest_row(starts, shots);
    *input = (qb_array){0};
    QB_TRY(qb_queue_take(batch->queue, QB_ON_HOST, numbers->given_errors_at + entries * sizeof(u32),
                         input));
    u32 *own_starts = input->host,
        *errors = (u32 *)((char *)input->host + numbers->given_errors_at);
    double *values = (double *)((char *)input->host + numbers->given_values_at);
    for (size_t shot = 0; shot <= shots; shot++)
        own_starts[shot] = (u32)(starts[shot] - starts[0]);
    for (size_t shot = 0; shot < shots; shot++)
        QB_TRY(copy_sparse_row(&given->arrays, model->num_errors, given->first + shot,
                               errors + own_starts[shot], values + own_starts[shot]));
    if (batch->space == QB_ON_HOST)
        return QB_OK;
    QB_TRY(qb_queue_take(batch->queue, QB_ON_DEVICE, input->bytes, input));
    return qb_queue_upload(batch->queue, *input);
}

qb_status qb_load_given(const qb_given *given, const qb_model *model, const qb_batch *batch,
                        qb_array *input, qb_weigh_numbers *numbers) {
    numbers->form = qb_given_form(&given->arrays);
    if (numbers->form == QB_GIVEN_SPARSE)
        return load_sparse(given, model, batch, input, numbers);
    return load_dense(given, model, batch, input);
}

qb_status qb_fetch_given(qb_given *given, const qb_model *model, const qb_batch *batch) {
    qb_priors *arrays = &given->arrays;
    if (given->space == QB_ON_HOST || arrays->row_starts || !value_bytes(arrays))
        return QB_OK;
    qb_array rows;
    QB_TRY(load_dense(given, model, batch, &rows));
    QB_TRY(qb_queue_fetch(batch->queue, QB_ON_DEVICE, &rows));
    if (arrays->values)
        arrays->values = rows.host;
    else
        arrays->float_values = rows.host;
    given->space = QB_ON_HOST;
    given->rows_before = given->first;
    return QB_OK;
}

void qb_probabilities_of_shot(const qb_given *given, const qb_model *model, const uint8_t *events,
                              size_t shot, double *probabilities) {
    const qb_priors *arrays = &given->arrays;
    const size_t count = model->num_errors, row = given->first + shot;
    const unsigned form = qb_given_form(arrays);
    if (form == QB_GIVEN_DOUBLES || form == QB_GIVEN_FLOATS)
        for (size_t error = 0; error < count; error++)
            probabilities[error] = value_at(arrays, (row - given->rows_before) * count + error);
    else
        memcpy(probabilities, model->error_probabilities, count * sizeof *probabilities);
    if (form == QB_GIVEN_SPARSE)
        for (size_t k = arrays->row_starts[row]; k < arrays->row_starts[row + 1]; k++)
            probabilities[arrays->errors[k]] = value_at(arrays, k);
    for (size_t k = 0; k < model->num_heralded; k++)
        if (qb_bit(events, model->heralded[k].herald))
            probabilities[model->heralded[k].error] = model->heralded[k].prior;
}
