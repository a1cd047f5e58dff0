#include "io/priors_reader.h"

#include "base/bits.h"

#include <string.h>

/* An item that fills this room is one character longer than any that qb_parse_real takes. */
enum { ITEM_ROOM = 64 };

#define REQUIRE_ROW(...) QB_REQUIRE_INPUT(&in->stream, __VA_ARGS__)

struct qb_priors_reader {
    qb_arena arena;
    qb_stream stream;
    qb_priors_layout layout;
    size_t rows_read; /* Since the stream's start. */

    /* The arrays hold `held` rows, of which the first `taken` have been handed out. Row i has the
     * entries from row_starts[i] on. Text is always held as sparse rows, so its lines may be of
     * both kinds. A binary format fills only one array of values. */
    size_t held, taken;
    size_t *row_starts;
    uint32_t *errors;
    double *values;
    float *float_values;

    /* The line being read: a bit for each error that it has named, and those errors' values. */
    uint64_t *named;
    double *named_values;
};

static qb_status check_value(qb_priors_reader *in, size_t error, double value) {
    REQUIRE_ROW(value >= 0 && value <= 1,
                "error %zu has the value %.17g, but a probability lies in [0, 1]", error, value);
    return QB_OK;
}

static qb_status read_binary_row(qb_priors_reader *in) {
    const size_t errors = in->layout.errors, start = in->row_starts[in->held];
    const size_t bytes = errors * (in->values ? sizeof(double) : sizeof(float));
    void *row = in->values ? (void *)(in->values + start) : in->float_values + start;
    const size_t done = qb_read_bytes(&in->stream, row, bytes);
    REQUIRE_ROW(done == bytes,
                "the file ends after %zu of the %zu bytes of a row for %zu errors: it is cut off, "
                "or has another width or format",
                done, bytes, errors);
    for (size_t k = 0; k < errors; k++)
        QB_TRY(check_value(in, k, in->values ? ((double *)row)[k] : ((float *)row)[k]));
    in->row_starts[in->held + 1] = start + errors;
    return QB_OK;
}

static qb_span read_item(qb_priors_reader *in, char text[ITEM_ROOM]) {
    return qb_read_item(&in->stream, ':', text, ITEM_ROOM);
}

/* Skips spacing and then the mark, and says whether the mark was there. */
static bool accept_mark(qb_priors_reader *in, char mark) {
    qb_skip_spacing(&in->stream);
    return qb_accept(&in->stream, mark);
}

/* Skips what separates two items, and says whether the line goes on. */
static bool has_item(qb_priors_reader *in) {
    accept_mark(in, ',');
    return !qb_at_line_end(&in->stream);
}

static qb_status set_value(qb_priors_reader *in, size_t error, qb_span item) {
    double *value = &in->named_values[error];
    REQUIRE_ROW(qb_parse_real(item, value),
                "expected a probability for error %zu, but found '%s'%s", error, QB_QUOTE(item),
                qb_cut_off_hint(&in->stream));
    REQUIRE_ROW(!(in->named[error / 64] >> error % 64 & 1), "error %zu is listed twice", error);
    in->named[error / 64] |= (uint64_t)1 << error % 64;
    return check_value(in, error, *value);
}

static qb_status read_pairs(qb_priors_reader *in) {
    while (has_item(in)) {
        char text[ITEM_ROOM];
        const qb_span item = read_item(in, text);
        uint64_t error;
        REQUIRE_ROW(qb_parse_unsigned(item, &error) && accept_mark(in, ':'),
                    "expected a pair ERROR:P such as 7:0.5, but found '%s'%s", QB_QUOTE(item),
                    qb_cut_off_hint(&in->stream));
        REQUIRE_ROW(error < in->layout.errors, "error %s is out of range: the model has %zu errors",
                    QB_QUOTE(item), in->layout.errors);
        QB_TRY(set_value(in, error, read_item(in, text)));
    }
    return QB_OK;
}

/* The line's first item has been read already, into `text`. */
static qb_status read_numbers(qb_priors_reader *in, qb_span item, char text[ITEM_ROOM]) {
    const size_t errors = in->layout.errors;
    size_t count = 0;
    for (;; item = read_item(in, text)) {
        REQUIRE_ROW(count < errors, "the line has more numbers than the model's %zu errors",
                    errors);
        QB_TRY(set_value(in, count++, item));
        if (!has_item(in))
            break;
    }
    REQUIRE_ROW(count == errors, "the line has %zu numbers, but the model has %zu errors%s", count,
                errors, qb_cut_off_hint(&in->stream));
    return QB_OK;
}

/* Stores the line's errors in rising order, as the decoder needs them, and clears their bits. */
static void store_line(qb_priors_reader *in) {
    size_t end = in->row_starts[in->held];
    for (size_t word = 0; 64 * word < in->layout.errors; word++)
        for (uint64_t *bits = &in->named[word]; *bits; *bits &= *bits - 1, end++) {
            in->errors[end] = (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(*bits);
            in->values[end] = in->named_values[in->errors[end]];
        }
    in->row_starts[in->held + 1] = end;
}

static qb_status read_line(qb_priors_reader *in) {
    char text[ITEM_ROOM];
    const qb_span first = read_item(in, text);
    double number;
    REQUIRE_ROW(!accept_mark(in, ':'), "a line of pairs is written as 'shot ERROR:P ERROR:P ...'");
    if (qb_span_is(first, "shot")) {
        QB_TRY(read_pairs(in));
    } else {
        REQUIRE_ROW(qb_parse_real(first, &number),
                    "expected 'shot' or a probability for error 0, but found '%s'; is the format "
                    "text?",
                    QB_QUOTE(first));
        QB_TRY(read_numbers(in, first, text));
    }
    store_line(in);
    return QB_OK;
}

static bool has_room(const qb_priors_reader *in) {
    return in->held < in->layout.most_rows &&
           in->row_starts[in->held] + in->layout.errors <= in->layout.most_values;
}

bool qb_priors_reader_is_full(const qb_priors_reader *in) {
    return in->taken < in->held && !has_room(in);
}

qb_status qb_read_priors(qb_priors_reader *in, bool *found) {
    const bool is_text = in->layout.format == QB_PRIORS_TEXT;
    if (in->taken == in->held)
        in->taken = in->held = 0;
    if (!in->rows_read) {
        /* As f64, the header of such a file could pass for tiny probabilities. */
        REQUIRE_ROW(!qb_accept_all(&in->stream, "\x93NUMPY"),
                    "this is a .npy file; write the bare numbers with NumPy's tofile");
        if (is_text)
            QB_TRY(qb_skip_byte_order_mark(&in->stream));
    }
    /* The last row's line end is skipped only now, as that can take bytes that have yet to come. */
    if (is_text)
        qb_skip_blank_lines(&in->stream);
    *found = qb_peek(&in->stream) != EOF;
    if (!*found)
        return in->stream.source_status;
    const qb_status status = is_text ? read_line(in) : read_binary_row(in);
    QB_TRY(qb_with_place(&in->stream, is_text, in->rows_read, status));
    in->rows_read++;
    in->held++;
    return QB_OK;
}

size_t qb_take_priors(qb_priors_reader *in, qb_priors *priors) {
    const size_t count = in->held - in->taken, *starts = in->row_starts + in->taken;
    *priors = (qb_priors){.size = sizeof *priors};
    if (in->errors)
        *priors = (qb_priors){sizeof *priors, in->values, NULL, starts, in->errors};
    else if (in->values)
        priors->values = in->values + *starts;
    else
        priors->float_values = in->float_values + *starts;
    in->taken = in->held;
    return count;
}

qb_status qb_priors_reader_create(qb_byte_source *source, void *context, qb_priors_layout layout,
                                  qb_priors_reader **reader) {
    QB_REQUIRE(layout.errors || layout.format == QB_PRIORS_TEXT, QB_ERROR_INVALID,
               "the model has no errors, so its rows cannot be counted in f32 or f64; use text");
    QB_NEW(*reader);
    qb_priors_reader *in = *reader;
    layout.most_rows = qb_max(layout.most_rows, 1);
    layout.most_values = qb_max(layout.most_values, layout.errors);
    in->layout = layout;
    QB_TAKE(&in->arena, in->row_starts, layout.most_rows + 1);
    if (layout.format == QB_PRIORS_F32)
        QB_TAKE(&in->arena, in->float_values, layout.most_values);
    else
        QB_TAKE(&in->arena, in->values, layout.most_values);
    if (layout.format == QB_PRIORS_TEXT) {
        QB_TAKE(&in->arena, in->errors, layout.most_values);
        QB_TAKE(&in->arena, in->named, qb_divide_up(layout.errors, 64));
        QB_TAKE(&in->arena, in->named_values, layout.errors);
    }
    return qb_stream_init(&in->stream, source, context, &in->arena);
}

void qb_priors_reader_free(qb_priors_reader *reader) {
    if (reader)
        qb_arena_free(&reader->arena);
}
