#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

/* The most characters that stim allows in a real number. */
enum { LONGEST_REAL = 63 };

qb_span qb_span_of(const char *text) {
    return (qb_span){text, text + strlen(text)};
}

qb_span qb_span_trim(qb_span span) {
    while (span.at < span.end && (qb_is_spacing(*span.at) || *span.at == '\n'))
        span.at++;
    while (span.at < span.end && (qb_is_spacing(span.end[-1]) || span.end[-1] == '\n'))
        span.end--;
    return span;
}

qb_span qb_span_skip_byte_order_mark(qb_span span) {
    if (qb_span_length(span) >= 3 && memcmp(span.at, "\xef\xbb\xbf", 3) == 0)
        span.at += 3;
    return span;
}

bool qb_span_is(qb_span span, const char *word) {
    for (; span.at < span.end && *word; span.at++, word++)
        if (qb_lower(*span.at) != *word)
            return false;
    return span.at == span.end && !*word;
}

bool qb_parse_unsigned(qb_span span, uint64_t *value) {
    *value = 0;
    for (const char *c = span.at; c < span.end; c++)
        if (!qb_is_digit(*c) || __builtin_mul_overflow(*value, 10U, value) ||
            __builtin_add_overflow(*value, (unsigned)(*c - '0'), value))
            return false;
    return span.at < span.end;
}

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool qb_parse_real(qb_span span, double *value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char literal[LONGEST_REAL + 1] = {0}, *end;
    const size_t length = qb_span_length(span);
    if (length == 0 || length > LONGEST_REAL)
        return false;
    memcpy(literal, span.at, length);
    /* strtod alone would also take "nan", "inf" and hexadecimal. */
    if (strspn(literal, "0123456789+-.eE") != length)
        return false;
    /* The caller's locale may use a decimal comma, so this thread parses in the C locale. */
    pthread_once(&once, make_c_locale);
    const locale_t callers_locale = uselocale(c_locale);
    *value = strtod(literal, &end);
    uselocale(callers_locale);
    return end == literal + length && isfinite(*value);
}

qb_status qb_text_append(qb_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    QB_RESERVE(*text, length + 1);
    va_start(arguments, format);
    vsnprintf(text->items + text->count, length + 1, format, arguments);
    va_end(arguments);
    text->count += length;
    return QB_OK;
}
