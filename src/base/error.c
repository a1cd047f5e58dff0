#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[QB_MESSAGE_BYTES];

const char *qb_last_error(void) {
    return last_error;
}

void qb_set_error(const char *format, ...) {
    /* The message is formatted apart, because last_error may be one of the arguments. */
    char message[QB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

qb_excerpt qb_excerpt_of(const char *bytes, size_t length) {
    qb_excerpt excerpt = {{0}};
    size_t read = 0, written = 0;
    for (; read < length && written + sizeof "\\x00..." <= sizeof excerpt.text; read++) {
        const unsigned char byte = (unsigned char)bytes[read];
        if (byte >= ' ' && byte <= '~')
            excerpt.text[written++] = (char)byte;
        else
            written += (size_t)snprintf(excerpt.text + written, sizeof "\\x00", "\\x%02x", byte);
    }
    if (read < length)
        memcpy(excerpt.text + written, "...", 3);
    return excerpt;
}
