/* Error handling. A function that fails stores a message for its thread, which qb_last_error
 * returns, and returns a status, which its callers pass up. */
#ifndef QB_BASE_ERROR_H
#define QB_BASE_ERROR_H

#include "qbaton.h"

#define QB_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum { QB_MESSAGE_BYTES = 1024 };

/* Sets this thread's error message. The arguments may include qb_last_error(), so a caller can add
 * context to the message of a call that failed. */
QB_PRINTF(1, 2) void qb_set_error(const char *format, ...);

/* Sets the message, and evaluates to the status. */
#define QB_FAIL(status, ...) (qb_set_error(__VA_ARGS__), (status))

/* On a failure, QB_REQUIRE and QB_TRY return from the enclosing function. They free nothing. */
#define QB_REQUIRE(condition, status, ...)                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return QB_FAIL(status, __VA_ARGS__);                                                   \
    } while (0)

#define QB_REQUIRE_ARGUMENT(pointer)                                                               \
    QB_REQUIRE(pointer, QB_ERROR_INVALID, "%s: %s is NULL", __func__, #pointer)

#define QB_TRY(call)                                                                               \
    do {                                                                                           \
        const qb_status tried_ = (call);                                                           \
        if (tried_ != QB_OK)                                                                       \
            return tried_;                                                                         \
    } while (0)

/* A piece of the user's input that is safe to quote in a message: unprintable bytes are escaped,
 * and a long piece is cut short with "...". */
typedef struct qb_excerpt {
    char text[64];
} qb_excerpt;

qb_excerpt qb_excerpt_of(const char *bytes, size_t length);

#endif
