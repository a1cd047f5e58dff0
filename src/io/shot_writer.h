#ifndef QB_IO_SHOT_WRITER_H
#define QB_IO_SHOT_WRITER_H

#include "io/format.h"

#include <stdio.h>

/* Writes packed rows of `width` observables, whose padding is zero, and flushes the file. For ptb64
 * the count must be a multiple of 64. */
qb_status qb_write_shots(FILE *file, qb_format format, const uint8_t *rows, size_t width,
                         size_t count);

#endif
