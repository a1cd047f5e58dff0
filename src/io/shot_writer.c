#include "io/shot_writer.h"

#include "base/bits.h"

#include <errno.h>
#include <string.h>

static void write_01(FILE *file, const uint8_t *row, size_t width) {
    for (size_t k = 0; k < width; k++)
        putc_unlocked('0' + qb_bit(row, k), file);
    putc_unlocked('\n', file);
}

static void write_b8(FILE *file, const uint8_t *row, size_t width) {
    for (size_t k = 0; k < qb_bytes_for(width); k++)
        putc_unlocked(row[k], file);
}

/* Each byte counts the zeros before a 1. A shot ends with an extra 1 just past its last bit. */
static void write_r8(FILE *file, const uint8_t *row, size_t width) {
    for (size_t k = 0, run = 0; k <= width; k++)
        if (k == width || qb_bit(row, k) || ++run == QB_R8_FULL_RUN) {
            putc_unlocked((int)run, file);
            run = 0;
        }
}

/* Unlike the other writers, this one writes a group of 64 rows in each call. */
static void write_ptb64(FILE *file, const uint8_t *rows, size_t width) {
    for (size_t k = 0; k < width; k++)
        for (size_t first = 0; first < QB_PTB64_SHOTS; first += 8) {
            int byte = 0;
            for (size_t shot = 0; shot < 8; shot++)
                byte |= qb_bit(rows + (first + shot) * qb_bytes_for(width), k) << shot;
            putc_unlocked(byte, file);
        }
}

static void write_hits(FILE *file, const uint8_t *row, size_t width) {
    const char *separator = "";
    for (size_t k = 0; k < width; k++)
        if (qb_bit(row, k)) {
            fprintf(file, "%s%zu", separator, k);
            separator = ",";
        }
    putc_unlocked('\n', file);
}

static void write_dets(FILE *file, const uint8_t *row, size_t width) {
    fputs("shot", file);
    for (size_t k = 0; k < width; k++)
        if (qb_bit(row, k))
            fprintf(file, " L%zu", k);
    putc_unlocked('\n', file);
}

qb_status qb_write_shots(FILE *file, qb_format format, const uint8_t *rows, size_t width,
                         size_t count) {
    static void (*const WRITERS[])(FILE *, const uint8_t *, size_t) = {
        [QB_FORMAT_01] = write_01,     [QB_FORMAT_B8] = write_b8,
        [QB_FORMAT_R8] = write_r8,     [QB_FORMAT_PTB64] = write_ptb64,
        [QB_FORMAT_HITS] = write_hits, [QB_FORMAT_DETS] = write_dets};
    const size_t step = format == QB_FORMAT_PTB64 ? QB_PTB64_SHOTS : 1;
    QB_REQUIRE(count % step == 0, QB_ERROR_INVALID,
               "ptb64 holds whole groups of 64 shots, but %zu are left over", count % step);
    for (size_t shot = 0; shot < count; shot += step)
        WRITERS[format](file, rows + shot * qb_bytes_for(width), width);
    QB_REQUIRE(fflush(file) == 0 && !ferror(file), QB_ERROR_IO, "could not write: %s",
               strerror(errno));
    return QB_OK;
}
