#ifndef QB_TESTS_CMOCKA_SUPPORT_H
#define QB_TESTS_CMOCKA_SUPPORT_H

/* cmocka.h needs these standard headers to be included before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "qbaton.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) assert_int_equal(call, QB_OK)

#define assert_fails(call, status, cause)                                                          \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_non_null(strstr(qb_last_error(), cause));                                           \
    } while (0)

#endif
