#include "cli/inputs.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { READ_BYTES = 1 << 16, LARGEST_FILE_GIB = 4 };

qb_status open_input(const char *path, FILE **file) {
    *file = fopen(path, "rb");
    QB_REQUIRE(*file, QB_ERROR_IO, "could not open: %s", strerror(errno));
    return QB_OK;
}

static qb_status read_to_end(FILE *file, qb_text *text) {
    do {
        QB_RESERVE(*text, READ_BYTES);
        char *part = text->items + text->count;
        const size_t length = fread(part, 1, READ_BYTES, file);
        QB_REQUIRE(!ferror(file), QB_ERROR_IO, "could not read: %s", strerror(errno));
        QB_REQUIRE(!memchr(part, 0, length), QB_ERROR_INVALID,
                   "expected UTF-8 text, but this is UTF-16 or binary");
        text->count += length;
        QB_REQUIRE(text->count >> 30 < LARGEST_FILE_GIB, QB_ERROR_LIMIT,
                   "the file is past the limit of %d GiB", LARGEST_FILE_GIB);
    } while (!feof(file));
    return QB_OK;
}

static qb_status read_text(const char *path, qb_text *text) {
    FILE *file;
    QB_TRY(open_input(path, &file));
    const qb_status status = read_to_end(file, text);
    fclose(file);
    return status;
}

qb_status load_model(const char *path, qb_model **model) {
    qb_text text = {0};
    qb_status status = read_text(path, &text);
    if (status == QB_OK)
        status = qb_model_from_dem(text.items, text.count, model);
    free(text.items);
    return with_file_name(path, status);
}

typedef struct table {
    QB_VECTOR(double) values;
    size_t rows, columns;
} table;

/* Returns the first character that is one of the `stops`, or else the text's end. */
static const char *find_any(qb_span text, const char *stops) {
    while (text.at < text.end && !strchr(stops, *text.at))
        text.at++;
    return text.at;
}

static qb_status parse_row(qb_span line, table *into) {
    const size_t start = into->values.count;
    for (line = qb_span_trim(line); line.at < line.end; line = qb_span_trim(line)) {
        const qb_span item = {line.at, find_any(line, ", \t")};
        double value;
        QB_REQUIRE(qb_parse_real(item, &value), QB_ERROR_INVALID, "'%s' is not a number",
                   QB_QUOTE(item));
        QB_PUSH(into->values, value);
        line = qb_span_trim((qb_span){item.end, line.end});
        line.at += line.at < line.end && *line.at == ',';
    }
    const size_t columns = into->values.count - start;
    if (columns && into->rows++ == 0)
        into->columns = columns;
    QB_REQUIRE(!columns || columns == into->columns, QB_ERROR_INVALID,
               "the row has %zu numbers, but the first has %zu", columns, into->columns);
    return QB_OK;
}

static qb_status parse_table(qb_span text, table *into) {
    text = qb_span_skip_byte_order_mark(text);
    for (size_t number = 1; text.at < text.end; number++) {
        const qb_status status = parse_row((qb_span){text.at, find_any(text, "#\r\n")}, into);
        QB_REQUIRE(status == QB_OK, status, "line %zu: %s", number, qb_last_error());
        text.at = find_any(text, "\r\n");
        text.at += text.at < text.end && *text.at == '\r';
        text.at += text.at < text.end && *text.at == '\n';
    }
    return QB_OK;
}

static qb_status load_table(const char *name, const char *path, qb_options *options) {
    qb_text text = {0};
    table numbers = {0};
    qb_status status = read_text(path, &text);
    if (status == QB_OK)
        status = parse_table((qb_span){text.items, text.items + text.count}, &numbers);
    if (status == QB_OK)
        status = qb_options_set_table(options, name, numbers.values.items, numbers.rows,
                                      numbers.columns);
    free(text.items);
    free(numbers.values.items);
    return with_file_name(path, status);
}

qb_status load_tables(const arguments *given) {
    if (given->explicit_gammas)
        QB_TRY(load_table("explicit_gammas", given->explicit_gammas, given->options));
    return given->detector_rounds
               ? load_table("detector_rounds", given->detector_rounds, given->options)
               : QB_OK;
}
