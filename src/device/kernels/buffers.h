/* Every kernel takes the same five buffers, and then a struct of numbers. This file is portable: it
 * compiles both as host C and as part of a kernel. */
#ifndef QB_DEVICE_KERNELS_BUFFERS_H
#define QB_DEVICE_KERNELS_BUFFERS_H

#include "base/portable.h"

/* The usual use of each buffer. A kernel ignores those that it does not need. */
enum {
    QB_BUFFER_TABLES,
    QB_BUFFER_INPUT,
    QB_BUFFER_OUTPUT,
    QB_BUFFER_COUNTERS,
    QB_BUFFER_EXTRA,
    QB_BUFFER_SECOND_INPUT,
    QB_BUFFERS
};

/* The buffers as an operation sees them, in the order above. */
typedef struct qb_buffers {
    GLOBAL const u8 *tables, *input;
    GLOBAL u8 *output;
    GLOBAL u32 *counters;
    GLOBAL u8 *extra;
    GLOBAL const u8 *second_input;
} qb_buffers;

/* A kernel's source defines NUMBERS as the type of its struct. */
#define QB_KERNEL_PARAMETERS                                                                       \
    GLOBAL const u8 *tables, GLOBAL const u8 *input, GLOBAL u8 *output, GLOBAL u32 *counters,      \
        GLOBAL u8 *extra, GLOBAL const u8 *second_input, NUMBERS numbers

#endif
