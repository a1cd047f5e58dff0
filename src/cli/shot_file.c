#include "cli/shot_file.h"

#include "base/clock.h"
#include "cli/inputs.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* A pipe holds only about 64 KiB, so it keeps running empty even under a fast writer, and to answer
 * each time would make the batches too small to decode efficiently. A writer that has sent
 * BULK_BYTES since the last pause has therefore paused only once it is silent for
 * BULK_SILENCE_MS, or once its shorter silences add up to LONGEST_WAIT_SECONDS. */
enum { BULK_BYTES = 16 << 10, BULK_SILENCE_MS = 20 };
static const double LONGEST_WAIT_SECONDS = 1;

static bool has_paused(shot_file *from) {
    const bool is_patient =
        from->bytes_since_pause >= BULK_BYTES && from->seconds_waited < LONGEST_WAIT_SECONDS;
    struct pollfd input = {.fd = fileno(from->file), .events = POLLIN};
    const double start = qb_seconds();
    poll(&input, 1, is_patient ? BULK_SILENCE_MS : 0);
    from->seconds_waited += qb_seconds() - start;
    return !(input.revents & POLLIN);
}

/* Warns once if a file in a binary format starts with nothing but lines of 0 and 1. */
static void warn_of_text(shot_file *from, const uint8_t *bytes, size_t count) {
    enum { FEWEST_BYTES_TO_JUDGE = 16 };
    for (size_t k = 0; from->may_be_text && k < count; k++, from->text_bytes++)
        from->may_be_text = bytes[k] && strchr("01\r\n", bytes[k]);
    if (from->may_be_text && from->text_bytes >= FEWEST_BYTES_TO_JUDGE) {
        fprintf(stderr, "qbaton: warning: %s is read as binary, but looks like the 01 format\n",
                from->name);
        from->may_be_text = false;
    }
}

/* This is the reader's qb_byte_source. It bypasses stdio, whose fread waits for a full buffer. */
static qb_status read_what_has_arrived(void *context, uint8_t *to, size_t room, size_t *count) {
    shot_file *from = context;
    if (from->on_pause && has_paused(from)) {
        from->bytes_since_pause = 0;
        from->seconds_waited = 0;
        QB_TRY(from->on_pause(from->context));
    }
    const ssize_t length = read(fileno(from->file), to, room);
    QB_REQUIRE(length >= 0, QB_ERROR_IO, "could not read: %s", strerror(errno));
    *count = (size_t)length;
    from->bytes_since_pause += *count;
    warn_of_text(from, to, *count);
    return QB_OK;
}

static qb_status open_file(shot_file *from, const char *path) {
    from->name = path ? path : "standard input";
    from->file = stdin;
    return path ? with_file_name(path, open_input(path, &from->file)) : QB_OK;
}

qb_status open_shot_file(shot_file *from, const char *path, qb_shot_layout layout) {
    QB_TRY(open_file(from, path));
    from->may_be_text = !qb_format_is_text(layout.format);
    return with_file_name(
        from->name, qb_shot_reader_create(read_what_has_arrived, from, layout, &from->reader));
}

qb_status open_priors_file(shot_file *from, const char *path, qb_priors_layout layout) {
    QB_TRY(open_file(from, path));
    return with_file_name(from->name, qb_priors_reader_create(read_what_has_arrived, from, layout,
                                                              &from->priors_reader));
}

void close_shot_file(shot_file *from) {
    qb_shot_reader_free(from->reader);
    qb_priors_reader_free(from->priors_reader);
    if (from->file && from->file != stdin)
        fclose(from->file);
}
