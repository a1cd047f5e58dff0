#include "io/stream.h"

#include "base/bits.h"

#include <string.h>

enum { BUFFER_BYTES = 1 << 16 };

qb_status qb_stream_init(qb_stream *in, qb_byte_source *source, void *context, qb_arena *arena) {
    *in = (qb_stream){source, context, .line = 1};
    QB_TAKE(arena, in->buffer, BUFFER_BYTES);
    in->next = in->end = in->buffer;
    return QB_OK;
}

bool qb_refill(qb_stream *in) {
    if (in->source_has_ended)
        return false;
    const size_t unread = (size_t)(in->end - in->next);
    size_t count = 0;
    in->next = memmove(in->buffer, in->next, unread);
    in->source_status = in->source(in->context, in->next + unread, BUFFER_BYTES - unread, &count);
    in->end = in->next + unread + count;
    in->source_has_ended = in->source_status != QB_OK || count == 0;
    return !in->source_has_ended;
}

bool qb_accept_all(qb_stream *in, const char *text) {
    size_t length = 0;
    for (; text[length]; length++)
        if ((in->next + length == in->end && !qb_refill(in)) ||
            in->next[length] != (uint8_t)text[length])
            return false;
    in->next += length;
    return true;
}

size_t qb_read_bytes(qb_stream *in, uint8_t *to, size_t count) {
    size_t done = 0;
    for (size_t part; done < count && qb_peek(in) != EOF; done += part, in->next += part) {
        part = qb_min(count - done, (size_t)(in->end - in->next));
        memcpy(to + done, in->next, part);
    }
    return done;
}

void qb_end_line(qb_stream *in) {
    if (!qb_accept(in, '\r') || !qb_accept_all(in, "\r\n"))
        qb_accept(in, '\n');
    in->line++;
}

void qb_skip_blank_lines(qb_stream *in) {
    while (qb_at_line_end(in) && qb_peek(in) != EOF)
        qb_end_line(in);
}

qb_status qb_skip_byte_order_mark(qb_stream *in) {
    QB_REQUIRE_INPUT(in, !qb_accept_all(in, "\xff\xfe") && !qb_accept_all(in, "\xfe\xff"),
                     "line 1: the text must be UTF-8, not UTF-16 or binary");
    qb_accept_all(in, "\xef\xbb\xbf");
    return QB_OK;
}

const char *qb_cut_off_hint(qb_stream *in) {
    return qb_peek(in) == EOF ? "; is the file cut off?" : "";
}

qb_status qb_with_place(const qb_stream *in, bool is_text, size_t shots_before, qb_status status) {
    QB_TRY(in->source_status);
    QB_REQUIRE(status == QB_OK, status, "%s %zu: %s", is_text ? "line" : "shot",
               is_text ? in->line : shots_before + 1, qb_last_error());
    return QB_OK;
}
