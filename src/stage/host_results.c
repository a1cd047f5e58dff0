#include "stage/host_results.h"

#include "stage/results.h"

/* Threads share the writing of a batch's results in pieces of about this many bytes. */
enum { PIECE_BYTES = 2 << 20 };

typedef struct decoded_chunk {
    const qb_stage *stage;
    const qb_results *results;
    const qb_batch *batch;
    size_t first; /* The row in the results of the batch's first shot. */
} decoded_chunk;

/* Each write_<field> fills one shot's row of a ROW in the table of fields. */

static void write_observables(const qb_stage *stage, const uint32_t *record,
                              qb_record_layout layout, uint8_t *row) {
    (void)layout;
    const uint8_t *flips = (const uint8_t *)(record + QB_RECORD_OBSERVABLES);
    const uint8_t *offset = stage->model->observable_offset;
    for (size_t k = 0, bytes = qb_bytes_for(stage->model->num_observables); k < bytes; k++)
        row[k] = flips[k] ^ offset[k];
}

static void write_errors(const qb_stage *stage, const uint32_t *record, qb_record_layout layout,
                         uint8_t *row) {
    const qb_model *model = stage->model;
    memcpy(row, model->error_offset, qb_bytes_for(model->num_errors));
    for (size_t word = 0; 32 * word < model->num_variables; word++)
        for (uint32_t bits = record[layout.variables_at + word]; bits; bits &= bits - 1)
            qb_flip_bit(row, model->likeliest_errors[32 * word + (size_t)__builtin_ctz(bits)]);
}

/* The error that stands for a variable takes its posterior. The other errors keep their priors. */
static void write_posteriors(const qb_stage *stage, const uint32_t *record, qb_record_layout layout,
                             double *row) {
    const qb_model *model = stage->model;
    memcpy(row, model->error_llrs, model->num_errors * sizeof *row);
    for (size_t v = 0; v < model->num_variables; v++) {
        const uint32_t error = model->likeliest_errors[v];
        row[error] = qb_error_posterior(
            qb_record_posterior(record + layout.posteriors_at, stage->precision, v),
            stage->steps_per_unit, qb_bit(model->error_offset, error));
    }
}

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): the table expands to a loop a field.
 */
static qb_status write_results(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    const decoded_chunk *chunk = context;
    const qb_stage *stage = chunk->stage;
    const qb_results results = *chunk->results;
    const qb_batch batch = *chunk->batch;
#define WRITE_ROWS(name, type, extent)                                                             \
    if (results.name) {                                                                            \
        const size_t width =                                                                       \
            qb_field_bytes(&QB_FIELDS[QB_FIELD_##name], stage->model) / sizeof *results.name;      \
        for (size_t shot = first; shot < end; shot++)                                              \
            write_##name(stage, qb_batch_record(&batch, shot), batch.layout,                       \
                         results.name + (chunk->first + shot) * width);                            \
    }
#define WRITE_NUMBERS(name, type, value)                                                           \
    for (size_t shot = first; results.name && shot < end; shot++) {                                \
        const uint32_t *record = qb_batch_record(&batch, shot);                                    \
        results.name[chunk->first + shot] = (qb_entry_##type)(value);                              \
    }
    QB_RESULT_FIELDS(WRITE_ROWS, WRITE_NUMBERS)
    return QB_OK;
}

qb_status qb_write_host_results(const qb_stage *stage, const qb_batch *batch, size_t first,
                                const qb_results *results) {
    const qb_queue *queue = batch->queue;
    const size_t shot_bytes = qb_record_bytes(batch->layout) +
                              (results->posteriors ? sizeof(double) * stage->model->num_errors : 0);
    return qb_parallel_for(qb_queue_threads(queue), batch->num_shots,
                           qb_divide_up(PIECE_BYTES, shot_bytes), write_results,
                           &(decoded_chunk){stage, results, batch, first});
}
