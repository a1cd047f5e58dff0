#include "io/shot_reader.h"

#include "base/bits.h"

#include <string.h>

enum { LONGEST_ITEM = 40 };

#define REQUIRE_SHOT(...) QB_REQUIRE_INPUT(&in->stream, __VA_ARGS__)

struct qb_shot_reader {
    qb_arena arena;
    qb_stream stream;
    qb_shot_layout layout;
    size_t width; /* The bits in a shot. */
    size_t shots_read;
    uint8_t *shot;  /* The shot being read, packed, plus a spare byte that copy_bits reads. */
    uint8_t *group; /* For ptb64, the current group of 64 shots, laid out as in the file. */
};

static qb_status read_bytes(qb_shot_reader *in, uint8_t *to, size_t count, const char *unit) {
    const size_t done = qb_read_bytes(&in->stream, to, count);
    REQUIRE_SHOT(done == count,
                 "the file ends after %zu of the %zu bytes of a %s of %zu bits: it is cut off, "
                 "or its shots have another width",
                 done, count, unit, in->width);
    return QB_OK;
}

static qb_status read_b8(qb_shot_reader *in) {
    return read_bytes(in, in->shot, qb_bytes_for(in->width), "shot");
}

/* A group has a 64-bit word for each bit of a shot, and each shot owns one bit of every word. */
static qb_status read_ptb64(qb_shot_reader *in) {
    const size_t place_in_group = in->shots_read % QB_PTB64_SHOTS;
    if (place_in_group == 0)
        QB_TRY(read_bytes(in, in->group, 8 * in->width, "group of 64 shots"));
    for (size_t k = 0; k < in->width; k++)
        in->shot[k / 8] |= (uint8_t)(qb_bit(in->group + 8 * k, place_in_group) << k % 8);
    return QB_OK;
}

/* Each byte counts the zeros before a 1. A shot ends with an extra 1 just past its last bit. */
static qb_status read_r8(qb_shot_reader *in) {
    for (size_t at = 0;;) {
        REQUIRE_SHOT(qb_peek(&in->stream) != EOF,
                     "the file ends after %zu of a shot's %zu bits: it is cut off, or its shots "
                     "have another width",
                     at, in->width);
        const uint8_t run = *in->stream.next++;
        at += run;
        REQUIRE_SHOT(at <= in->width, "a run reaches bit %zu, but a shot has %zu bits", at,
                     in->width);
        if (run == QB_R8_FULL_RUN)
            continue;
        if (at == in->width)
            return QB_OK;
        qb_flip_bit(in->shot, at++);
    }
}

/* The fast path of the 01 format. It packs eight digits at a time for as long as they are valid and
 * already in the buffer, and returns how many digits it has read. */
static size_t read_digits_by_eights(qb_shot_reader *in) {
    const uint8_t *text = in->stream.next;
    const size_t most = qb_min(in->width, (size_t)(in->stream.end - text));
    size_t count = 0;
    for (uint64_t digits; count + 8 <= most; count += 8) {
        memcpy(&digits, text + count, 8);
        digits ^= 0x3030303030303030U;
        if (digits & ~0x0101010101010101U)
            break;
        /* The product gathers the lowest bit of each of the eight bytes in its top byte. */
        in->shot[count / 8] = (uint8_t)(digits * 0x0102040810204080U >> 56);
    }
    in->stream.next += count;
    return count;
}

static qb_status read_01(qb_shot_reader *in) {
    size_t count = read_digits_by_eights(in);
    for (; !qb_at_line_end(&in->stream); count++) {
        const char digit = (char)*in->stream.next++;
        REQUIRE_SHOT(digit == '0' || digit == '1', "'%s' is not 0 or 1; is the format 01?",
                     qb_excerpt_of(&digit, 1).text);
        if (digit == '1' && count < in->width)
            qb_flip_bit(in->shot, count);
    }
    REQUIRE_SHOT(count == in->width, "the shot has %zu bits, but %zu are expected%s", count,
                 in->width, count < in->width ? qb_cut_off_hint(&in->stream) : "");
    return QB_OK;
}

static qb_span read_item(qb_shot_reader *in, char text[LONGEST_ITEM]) {
    return qb_read_item(&in->stream, ',', text, LONGEST_ITEM);
}

/* Stim's own readers disagree on what a repeated index means, so it is refused. */
static qb_status set_once(qb_shot_reader *in, size_t bit, qb_span item) {
    REQUIRE_SHOT(!qb_bit(in->shot, bit), "%s is listed twice", QB_QUOTE(item));
    qb_flip_bit(in->shot, bit);
    return QB_OK;
}

static bool parse_index(qb_span item, size_t prefix_length, uint64_t *index) {
    return qb_span_length(item) > prefix_length && qb_span_length(item) < LONGEST_ITEM &&
           qb_parse_unsigned((qb_span){item.at + prefix_length, item.end}, index);
}

static qb_status read_hits(qb_shot_reader *in) {
    if (qb_at_line_end(&in->stream))
        return QB_OK;
    do {
        char text[LONGEST_ITEM];
        const qb_span item = read_item(in, text);
        uint64_t index;
        REQUIRE_SHOT(parse_index(item, 0, &index), "expected an index, but found '%s'%s",
                     QB_QUOTE(item), qb_cut_off_hint(&in->stream));
        REQUIRE_SHOT(index < in->width, "index %s is out of range: a shot has %zu bits",
                     QB_QUOTE(item), in->width);
        QB_TRY(set_once(in, index, item));
        qb_skip_spacing(&in->stream);
    } while (qb_accept(&in->stream, ','));
    REQUIRE_SHOT(qb_at_line_end(&in->stream), "expected a comma between indices");
    return QB_OK;
}

static qb_status read_dets(qb_shot_reader *in) {
    const qb_shot_layout *layout = &in->layout;
    char text[LONGEST_ITEM];
    qb_span item = read_item(in, text);
    REQUIRE_SHOT(qb_span_is(item, "shot"), "expected 'shot', but found '%s'%s", QB_QUOTE(item),
                 qb_cut_off_hint(&in->stream));
    while (!qb_at_line_end(&in->stream)) {
        uint64_t index;
        REQUIRE_SHOT(qb_peek(&in->stream) != ',', "items are separated by spaces, not commas");
        item = read_item(in, text);
        const bool detector = qb_lower(*item.at) == 'd';
        REQUIRE_SHOT((detector || qb_lower(*item.at) == 'l') && parse_index(item, 1, &index),
                     "'%s' is not an item such as D0 or L0%s", QB_QUOTE(item),
                     qb_cut_off_hint(&in->stream));
        const size_t count =
            detector ? layout->detectors : layout->observables + layout->ignored_observables;
        REQUIRE_SHOT(index < count, "%s is out of range: a shot has %zu %s", QB_QUOTE(item), count,
                     detector ? "detectors" : "observables");
        if (detector || index < layout->observables)
            QB_TRY(set_once(in, detector ? index : layout->detectors + index, item));
    }
    return QB_OK;
}

static qb_status (*const READERS[])(qb_shot_reader *in) = {
    [QB_FORMAT_01] = read_01,       [QB_FORMAT_B8] = read_b8,     [QB_FORMAT_R8] = read_r8,
    [QB_FORMAT_PTB64] = read_ptb64, [QB_FORMAT_HITS] = read_hits, [QB_FORMAT_DETS] = read_dets,
};

/* Whether another shot follows. Blank lines before it are skipped, except where a blank line is a
 * shot: in the hits format, and in 01 with shots of no bits. */
static bool has_shot(qb_shot_reader *in) {
    const qb_format format = in->layout.format;
    if (format == QB_FORMAT_PTB64 && in->shots_read % QB_PTB64_SHOTS)
        return true;
    /* The last shot's line end is skipped only now, as that can take bytes that have yet to come.
     */
    if (qb_format_is_text(format) && in->shots_read)
        qb_end_line(&in->stream);
    if (format == QB_FORMAT_DETS || (format == QB_FORMAT_01 && in->width))
        qb_skip_blank_lines(&in->stream);
    else if (qb_format_is_text(format))
        qb_skip_spacing(&in->stream);
    return qb_peek(&in->stream) != EOF;
}

/* Copies `count` packed bits, from bit `first` of `from`, and zeroes the padding after them. */
static void copy_bits(uint8_t *to, const uint8_t *from, size_t first, size_t count) {
    const size_t bytes = qb_bytes_for(count), shift = first % 8;
    from += first / 8;
    for (size_t k = 0; k < bytes; k++)
        to[k] = (uint8_t)((from[k] | from[k + 1] << 8) >> shift);
    if (count % 8)
        to[bytes - 1] &= (uint8_t)((1U << count % 8) - 1);
}

qb_status qb_read_shots(qb_shot_reader *in, uint8_t *detectors, uint8_t *observables,
                        size_t capacity, size_t *count) {
    const qb_shot_layout layout = in->layout;
    const bool is_text = qb_format_is_text(layout.format);
    qb_status status = QB_OK;
    *count = 0;
    if (is_text && !in->shots_read)
        QB_TRY(qb_skip_byte_order_mark(&in->stream));
    for (; *count < capacity && has_shot(in); ++*count, in->shots_read++) {
        memset(in->shot, 0, qb_bytes_for(in->width));
        status = READERS[layout.format](in);
        if (status != QB_OK)
            break;
        if (layout.detectors)
            copy_bits(detectors + *count * qb_bytes_for(layout.detectors), in->shot, 0,
                      layout.detectors);
        if (layout.observables)
            copy_bits(observables + *count * qb_bytes_for(layout.observables), in->shot,
                      layout.detectors, layout.observables);
    }
    return qb_with_place(&in->stream, is_text, in->shots_read, status);
}

qb_status qb_shot_reader_create(qb_byte_source *source, void *context, qb_shot_layout layout,
                                qb_shot_reader **reader) {
    const size_t width = layout.detectors + layout.observables;
    QB_REQUIRE(width || (layout.format != QB_FORMAT_B8 && layout.format != QB_FORMAT_PTB64),
               QB_ERROR_INVALID, "shots of 0 bits cannot be counted in b8 or ptb64; use 01");
    QB_NEW(*reader);
    qb_shot_reader *in = *reader;
    in->layout = layout;
    in->width = width;
    QB_TAKE(&in->arena, in->shot, qb_bytes_for(width) + 1);
    QB_TAKE(&in->arena, in->group, layout.format == QB_FORMAT_PTB64 ? 8 * width : 0);
    return qb_stream_init(&in->stream, source, context, &in->arena);
}

void qb_shot_reader_free(qb_shot_reader *reader) {
    if (reader)
        qb_arena_free(&reader->arena);
}
