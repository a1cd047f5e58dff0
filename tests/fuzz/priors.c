/* Fuzzes the reader of priors. Any bytes must either be refused with a message or give rows that
 * the decoder takes. The outcome must be the same if the bytes come a few at a time, the reader has
 * little room, and the rows are taken whenever the source is called. */
#include "target.h"

#include "base/bits.h"
#include "io/priors_reader.h"

typedef struct reading {
    input in;
    size_t piece; /* A read gives at most this many bytes. */
    qb_priors_layout layout;
    qb_priors_reader *reader;
    size_t rows;
    uint64_t digest; /* Of the rows that have been taken. */
} reading;

static void take_rows(reading *self) {
    qb_priors priors;
    const size_t count = qb_take_priors(self->reader, &priors), width = self->layout.errors;
    for (size_t row = 0; row < count; row++, self->rows++) {
        const size_t start = priors.row_starts ? priors.row_starts[row] : row * width;
        const size_t end = priors.row_starts ? priors.row_starts[row + 1] : start + width;
        for (size_t k = start; k < end; k++) {
            const double value = priors.values ? priors.values[k] : priors.float_values[k];
            const size_t error = priors.errors ? priors.errors[k] : k - start;
            EXPECT(value >= 0 && value <= 1 && error < width);
            EXPECT(!priors.errors || k == start || priors.errors[k - 1] < error);
            self->digest =
                qb_mix(self->digest + self->rows * width + error) + (uint64_t)(value * 0x1p62);
        }
    }
}

static qb_status read_piece(void *context, uint8_t *to, size_t room, size_t *count) {
    reading *self = context;
    take_rows(self);
    *count = qb_min(room, qb_min(self->in.size, self->piece));
    for (size_t k = 0; k < *count; k++)
        to[k] = (uint8_t)next_byte(&self->in);
    return QB_OK;
}

static qb_status read_all(reading *self) {
    qb_status status = qb_priors_reader_create(read_piece, self, self->layout, &self->reader);
    for (bool found = true; status == QB_OK && found;) {
        if (qb_priors_reader_is_full(self->reader))
            take_rows(self);
        status = qb_read_priors(self->reader, &found);
    }
    EXPECT(status == QB_OK || (status == QB_ERROR_INVALID && qb_last_error()[0]));
    if (self->reader)
        take_rows(self);
    qb_priors_reader_free(self->reader);
    return status;
}

size_t inputs_accepted;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    const size_t choices = next_byte(&in), errors = next_byte(&in);
    reading whole = {in, SIZE_MAX, {choices % 3, errors, 1000, 10000}};
    reading slow = {
        in, 1 + size % 37, {choices % 3, errors, choices / 3 % 4, choices / 12 * errors / 4}};
    const qb_status status = read_all(&whole);
    EXPECT(read_all(&slow) == status && slow.rows == whole.rows && slow.digest == whole.digest);
    inputs_accepted += status == QB_OK && whole.rows;
    return 0;
}
