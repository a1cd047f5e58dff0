/* Helpers for the fuzz targets. A target is linked either with libFuzzer or with replay.c. */
#ifndef QB_TESTS_FUZZ_TARGET_H
#define QB_TESTS_FUZZ_TARGET_H

#include "qbaton.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each target counts the inputs that got past its parser with something in them, such as an error
 * or a shot. replay.c fails if few did, since the rest of the target then checked nothing. */
extern size_t inputs_accepted;

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, qb_last_error());  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

typedef struct input {
    const uint8_t *data;
    size_t size;
} input;

/* Returns the input's next byte, or 0 once the input is used up. */
static inline size_t next_byte(input *in) {
    if (!in->size)
        return 0;
    in->size--;
    return *in->data++;
}

#endif
