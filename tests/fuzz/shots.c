/* Fuzzes the shot readers and writers. Any bytes must either be read as shots or be refused with a
 * message. Shots that were read must be unchanged after they are written and read again,
 * this time from a stream that comes a few bytes at a time. */
#include "target.h"

#include "base/bits.h"
#include "io/shot_reader.h"
#include "io/shot_writer.h"

enum { SHOTS = 2 * QB_PTB64_SHOTS };

/* Allocates no spare bytes, so that the address sanitizer catches any access past the last row. */
static uint8_t *rows_of(size_t bits) {
    uint8_t *rows = malloc(qb_max(1, SHOTS * qb_bytes_for(bits)));
    EXPECT(rows);
    return rows;
}

typedef struct stream {
    const uint8_t *data;
    size_t size, piece; /* A read gives at most `piece` bytes. */
} stream;

static qb_status read_piece(void *context, uint8_t *to, size_t room, size_t *count) {
    stream *from = context;
    *count = qb_min(room, qb_min(from->size, from->piece));
    for (size_t k = 0; k < *count; k++, from->size--)
        to[k] = *from->data++;
    return QB_OK;
}

static qb_status read_from(stream from, qb_shot_layout layout, uint8_t *detectors,
                           uint8_t *observables, size_t *count) {
    qb_shot_reader *reader = NULL;
    qb_status status = qb_shot_reader_create(read_piece, &from, layout, &reader);
    if (status == QB_OK)
        status = qb_read_shots(reader, detectors, observables, SHOTS, count);
    EXPECT(status == QB_OK || (status == QB_ERROR_INVALID && qb_last_error()[0]));
    qb_shot_reader_free(reader);
    return status;
}

static void write_and_read_again(qb_format format, const uint8_t *rows, size_t bits, size_t count) {
    char *text;
    size_t size, again;
    uint8_t *copy = rows_of(bits), none;
    FILE *file = open_memstream(&text, &size);
    EXPECT(file && qb_write_shots(file, format, rows, bits, count) == QB_OK && fclose(file) == 0);
    const stream slow = {(const uint8_t *)text, size, 1 + size % 11};
    EXPECT(read_from(slow, (qb_shot_layout){format, 0, bits}, &none, copy, &again) == QB_OK);
    EXPECT(again == count && memcmp(copy, rows, count * qb_bytes_for(bits)) == 0);
    free(copy);
    free(text);
}

size_t inputs_accepted;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    const size_t choices = next_byte(&in), detectors = next_byte(&in) << (choices >> 7);
    const size_t observables = next_byte(&in) % 20, appended = choices & 64 ? observables : 0;
    const qb_shot_layout layout = {choices % 8 % 6, detectors, appended, observables - appended};
    const qb_format other = choices / 8 % 8 % 6;
    uint8_t *events = rows_of(detectors), *flips = rows_of(appended);
    size_t count;
    const stream whole = {in.data, in.size, SIZE_MAX};
    if (read_from(whole, layout, events, flips, &count) == QB_OK && detectors &&
        (other != QB_FORMAT_PTB64 || count % QB_PTB64_SHOTS == 0)) {
        inputs_accepted += count > 0;
        write_and_read_again(other, events, detectors, count);
    }
    free(events);
    free(flips);
    return 0;
}
