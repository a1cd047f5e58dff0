/* Reading and writing ASCII text, whatever the process's locale. */
#ifndef QB_BASE_TEXT_H
#define QB_BASE_TEXT_H

#include "base/memory.h"

#include <stdbool.h>

/* A piece of text, from `at` up to but not including `end`. It need not end with a NUL. */
typedef struct qb_span {
    const char *at, *end;
} qb_span;

static inline size_t qb_span_length(qb_span span) {
    return (size_t)(span.end - span.at);
}

static inline bool qb_is_digit(int c) {
    return c >= '0' && c <= '9';
}

/* White space within a line. As in stim, a lone carriage return is spacing. */
static inline bool qb_is_spacing(int c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static inline int qb_lower(int c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* The span as a string for an error message, valid until the end of the enclosing expression. */
#define QB_QUOTE(span) qb_excerpt_of((span).at, qb_span_length(span)).text

qb_span qb_span_of(const char *text);
qb_span qb_span_trim(qb_span span);
qb_span qb_span_skip_byte_order_mark(qb_span span);

/* Whether the span spells `word` in any letter case. `word` must be in lower case. */
bool qb_span_is(qb_span span, const char *word);

/* These parsers return true only if the whole span is one decimal number that the type can hold. */
bool qb_parse_unsigned(qb_span span, uint64_t *value);
bool qb_parse_real(qb_span span, double *value);

/* A string that grows. After qb_text_append, `items` ends with a NUL that `count` leaves out. */
typedef QB_VECTOR(char) qb_text;

QB_PRINTF(2, 3) qb_status qb_text_append(qb_text *text, const char *format, ...);

#endif
