/* Sets options from text, and reads them back by the rules of the table in option_table.c. */
#include "api/backend.h"
#include "api/option_table.h"
#include "base/bits.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

const qb_option_info *qb_option_at(size_t index) {
    return index < OPTION_COUNT ? &QB_OPTIONS[index].info : NULL;
}

const qb_option *qb_option_named(const char *name) {
    for (size_t id = 0; id < OPTION_COUNT; id++)
        if (strcmp(name, QB_OPTIONS[id].info.name) == 0)
            return &QB_OPTIONS[id];
    return NULL;
}

const char *qb_option_choice(const qb_option *option, size_t index) {
    if (option->kind == QB_OPTION_BACKEND)
        return index ? qb_backend_at(index - 1) : "auto";
    return index < QB_COUNT_OF(option->words) ? option->words[index] : NULL;
}

const char *qb_option_word_for(const qb_option *option, option_value value) {
    if (option->kind == QB_OPTION_BACKEND)
        return value.backend ? value.backend->name : "auto";
    return option->words[value.whole];
}

static bool in_range(const qb_option *option, double number) {
    return number >= option->lowest && number <= option->highest;
}

static bool parse_choice(const qb_option *option, qb_span text, uint64_t *index) {
    for (*index = 0; option->words[*index]; ++*index)
        if (qb_span_is(text, option->words[*index]))
            return true;
    return false;
}

static bool append_digit(uint64_t *value, char digit) {
    return qb_is_digit(digit) && !__builtin_mul_overflow(*value, 10U, value) &&
           !__builtin_add_overflow(*value, (unsigned)(digit - '0'), value);
}

/* Cuts an exponent such as "e+3" off the text's end, if there is one. An exponent beyond any text's
 * length is capped, which changes no verdict and keeps sums with it from overflowing. */
static bool take_exponent(qb_span *text, int64_t *exponent) {
    const char *mark = text->at;
    while (mark < text->end && qb_lower(*mark) != 'e')
        mark++;
    *exponent = 0;
    if (mark == text->end)
        return true;
    qb_span digits = {mark + 1, text->end};
    const bool is_negative = digits.at < digits.end && *digits.at == '-';
    digits.at += is_negative || (digits.at < digits.end && *digits.at == '+');
    uint64_t size;
    if (!qb_parse_unsigned(digits, &size))
        return false;
    *exponent = (is_negative ? -1 : 1) * (int64_t)qb_min(size, INT64_MAX / 2);
    text->end = mark;
    return true;
}

/* Takes 1500, 1500.0 or 1.5e3. It works on the digits, since a double would round a large seed and
 * would hide a small fraction. */
static bool parse_whole(qb_span text, uint64_t *value) {
    int64_t places; /* How many more digits belong to the whole part. */
    if (!take_exponent(&text, &places))
        return false;
    const char *point = memchr(text.at, '.', qb_span_length(text));
    places += (point ? point : text.end) - text.at;
    *value = 0;
    for (const char *c = text.at; c < text.end; c++) {
        if (c == point)
            continue;
        if (places-- > 0 ? !append_digit(value, *c) : *c != '0')
            return false;
    }
    for (; places > 0 && *value; places--)
        if (!append_digit(value, '0'))
            return false;
    return qb_span_length(text) > (point ? 1 : 0);
}

/* Takes "low,high", bare or in round or square brackets. */
static bool parse_interval(const qb_option *option, qb_span text, double ends[2]) {
    if (qb_span_length(text) >= 2 &&
        ((*text.at == '(' && text.end[-1] == ')') || (*text.at == '[' && text.end[-1] == ']')))
        text = (qb_span){text.at + 1, text.end - 1};
    const char *comma = memchr(text.at, ',', qb_span_length(text));
    return comma && qb_parse_real(qb_span_trim((qb_span){text.at, comma}), &ends[0]) &&
           qb_parse_real(qb_span_trim((qb_span){comma + 1, text.end}), &ends[1]) &&
           in_range(option, ends[0]) && in_range(option, ends[1]) && ends[0] <= ends[1];
}

static bool parse_value(const qb_option *option, qb_span text, option_value *value) {
    switch (option->kind) {
    case QB_OPTION_CHOICE:
        return parse_choice(option, text, &value->whole);
    case QB_OPTION_SWITCH:
        value->whole = qb_span_is(text, "true") || qb_span_is(text, "1");
        return value->whole || qb_span_is(text, "false") || qb_span_is(text, "0");
    case QB_OPTION_WHOLE:
        return parse_whole(text, &value->whole) && in_range(option, (double)value->whole);
    case QB_OPTION_REAL:
        return qb_parse_real(text, &value->real) && in_range(option, value->real);
    case QB_OPTION_INTERVAL:
        return parse_interval(option, text, value->interval);
    case QB_OPTION_BACKEND:
        value->backend = qb_backend_named(text);
        return value->backend || qb_span_is(text, "auto");
    case QB_OPTION_TABLE:
        break; /* A table has no text form: qb_options_set_table sets it. */
    }
    return false;
}

bool qb_option_default(const qb_options *options, option_id id, option_value *value) {
    const char *text = qb_options_default(options, id);
    return text && parse_value(&QB_OPTIONS[id], qb_span_of(text), value);
}

/* The value that the user gave under the option's own name or else under an alias, or NULL. */
static const option_value *given_value(const qb_options *options, option_id id) {
    if (options->given[id])
        return &options->values[id];
    for (size_t alias = 0; alias < OPTION_COUNT; alias++)
        if (options->given[alias] && QB_OPTIONS[alias].alias_of == &QB_OPTIONS[id])
            return &options->values[alias];
    return NULL;
}

bool qb_option_is_set(const qb_options *options, option_id id) {
    return given_value(options, id) != NULL;
}

option_value qb_option_value(const qb_options *options, option_id id) {
    const option_value *given = given_value(options, id);
    option_value value = given ? *given : options->values[id];
    if (!given)
        qb_option_default(options, id, &value);
    return QB_OPTIONS[id].canonical ? QB_OPTIONS[id].canonical(options, value) : value;
}

const char *qb_option_word(const qb_options *options, option_id id) {
    return qb_option_word_for(&QB_OPTIONS[id], qb_option_value(options, id));
}

bool qb_options_include(const qb_options *options, size_t index) {
    const char *algorithm = qb_option_word(options, ALGORITHM),
               *at = QB_OPTIONS[index].info.algorithms;
    if (!at)
        return true;
    for (size_t length; *at; at += length + (at[length] == ',')) {
        length = strcspn(at, ",");
        if (qb_span_is((qb_span){at, at + length}, algorithm))
            return true;
    }
    return false;
}

bool qb_option_affects_answers(const qb_options *options, option_id id) {
    const qb_option *option = &QB_OPTIONS[id];
    return !option->alias_of && option->subject != QB_ABOUT_MACHINE &&
           qb_options_include(options, id) && (!option->has_effect || option->has_effect(options));
}

qb_status qb_options_create(qb_options **options) {
    QB_REQUIRE_ARGUMENT(options);
    *options = calloc(1, sizeof **options);
    QB_REQUIRE(*options, QB_ERROR_MEMORY, "out of memory: could not allocate options");
    return QB_OK;
}

void qb_options_free(qb_options *options) {
    for (size_t id = 0; options && id < OPTION_COUNT; id++)
        free(options->tables[id].values);
    free(options);
}

static qb_status find_option(const char *name, size_t *id) {
    const qb_option *option = qb_option_named(name);
    if (option) {
        *id = (size_t)(option - QB_OPTIONS);
        return QB_OK;
    }
    qb_set_error("unknown option '%s'; the options are", QB_QUOTE(qb_span_of(name)));
    for (size_t k = 0; k < OPTION_COUNT; k++)
        qb_set_error("%s%s %s", qb_last_error(), k ? "," : "", QB_OPTIONS[k].info.name);
    return QB_ERROR_UNKNOWN_OPTION;
}

qb_status qb_options_set(qb_options *options, const char *name, const char *value) {
    QB_REQUIRE_ARGUMENT(options);
    QB_REQUIRE_ARGUMENT(name);
    QB_REQUIRE_ARGUMENT(value);
    size_t id = 0;
    QB_TRY(find_option(name, &id));
    const qb_option *known = &QB_OPTIONS[id];
    const qb_span text = qb_span_trim(qb_span_of(value));
    option_value parsed;
    QB_REQUIRE(parse_value(known, text, &parsed), QB_ERROR_INVALID, "%s must be %s, not '%s'", name,
               known->info.accepts, QB_QUOTE(text));
    options->values[id] = parsed;
    options->given[id] = true;
    return QB_OK;
}

qb_status qb_options_set_table(qb_options *options, const char *name, const double *values,
                               size_t rows, size_t columns) {
    QB_REQUIRE_ARGUMENT(options);
    QB_REQUIRE_ARGUMENT(name);
    size_t id = 0, count, capacity = 0;
    QB_TRY(find_option(name, &id));
    QB_REQUIRE(QB_OPTIONS[id].kind == QB_OPTION_TABLE, QB_ERROR_INVALID,
               "%s must be %s, not a table", name, QB_OPTIONS[id].info.accepts);
    QB_REQUIRE(rows && !__builtin_mul_overflow(rows, columns, &count), QB_ERROR_INVALID,
               "%s cannot have %zu rows and %zu columns", name, rows, columns);
    if (count)
        QB_REQUIRE_ARGUMENT(values);
    for (size_t k = 0; k < count; k++)
        QB_REQUIRE(in_range(&QB_OPTIONS[id], values[k]), QB_ERROR_INVALID,
                   "%s must be %s, but row %zu, column %zu is %.16g", name,
                   QB_OPTIONS[id].info.accepts, k / columns, k % columns, values[k]);
    double *copy = qb_grow(options->tables[id].values, &capacity, count, sizeof *copy);
    if (!copy)
        return QB_ERROR_MEMORY;
    if (count)
        memcpy(copy, values, count * sizeof *copy);
    options->tables[id] = (qb_table){copy, rows, columns};
    options->given[id] = true;
    return QB_OK;
}
