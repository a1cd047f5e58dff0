/* A buffered stream of bytes, and the rules for text that all the readers share. Its functions ask
 * the source for no byte that they can do without, since a pipe's writer may send nothing more
 * until it has an answer. */
#ifndef QB_IO_STREAM_H
#define QB_IO_STREAM_H

#include "base/text.h"

#include <stdio.h>

/* Stores from 1 to `room` of the stream's next bytes and sets `*count`, which is 0 at the stream's
 * end. After the end or a failure, the stream calls it no more. */
typedef qb_status qb_byte_source(void *context, uint8_t *to, size_t room, size_t *count);

typedef struct qb_stream {
    qb_byte_source *source;
    void *context;
    qb_status source_status;
    bool source_has_ended;
    size_t line;
    uint8_t *buffer, *next, *end; /* The buffer's unread bytes run from `next` to `end`. */
} qb_stream;

/* A source that has failed looks like a file that is cut off, but its own message must stand. */
#define QB_REQUIRE_INPUT(in, condition, ...)                                                       \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return (in)->source_status ? (in)->source_status                                       \
                                       : QB_FAIL(QB_ERROR_INVALID, __VA_ARGS__);                   \
    } while (0)

qb_status qb_stream_init(qb_stream *in, qb_byte_source *source, void *context, qb_arena *arena);

/* Moves the unread bytes to the buffer's start and reads more. Returns whether more came. */
bool qb_refill(qb_stream *in);

static inline int qb_peek(qb_stream *in) {
    return in->next < in->end || qb_refill(in) ? *in->next : EOF;
}

/* Skips the next byte if it is `c`, and says whether it was. */
static inline bool qb_accept(qb_stream *in, int c) {
    const bool found = qb_peek(in) == c;
    in->next += found;
    return found;
}

/* Like qb_accept, for several bytes. */
bool qb_accept_all(qb_stream *in, const char *text);

/* Returns how many bytes it has read, which is less than `count` only at the stream's end. */
size_t qb_read_bytes(qb_stream *in, uint8_t *to, size_t count);

static inline void qb_skip_spacing(qb_stream *in) {
    while (qb_peek(in) == ' ' || qb_peek(in) == '\t')
        in->next++;
}

static inline bool qb_at_line_end(qb_stream *in) {
    qb_skip_spacing(in);
    return qb_peek(in) == '\n' || qb_peek(in) == '\r' || qb_peek(in) == EOF;
}

/* Skips one line end: LF, CR, CR LF or CR CR LF. Windows' text mode turns CR LF into the last of
 * these, and reading it as two line ends would add an empty shot to a hits file. */
void qb_end_line(qb_stream *in);

void qb_skip_blank_lines(qb_stream *in);
qb_status qb_skip_byte_order_mark(qb_stream *in);

/* Copies the next item into `text`, up to spacing, a comma, `also_ends` or the line's end. A longer
 * item is cut off at `room` bytes, so the caller must refuse one of that length. */
static inline qb_span qb_read_item(qb_stream *in, char also_ends, char *text, size_t room) {
    size_t length = 0;
    qb_skip_spacing(in);
    for (int c; length < room && (c = qb_peek(in)) != EOF && c != ',' && c != also_ends &&
                c != '\n' && !qb_is_spacing(c);)
        text[length++] = (char)*in->next++;
    return (qb_span){text, text + length};
}

/* Returns words to add to an error message if the file has ended, and otherwise nothing. */
const char *qb_cut_off_hint(qb_stream *in);

/* Returns the outcome of reading a shot, with its line or, in a binary file, its number before the
 * message of a failure. A failure of the source comes first, and keeps its own message. */
qb_status qb_with_place(const qb_stream *in, bool is_text, size_t shots_before, qb_status status);

#endif
