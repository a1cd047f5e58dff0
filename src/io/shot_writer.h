/* Writes predictions to a stream, in any of the formats of io/format.h. */
#ifndef QB_IO_SHOT_WRITER_H
#define QB_IO_SHOT_WRITER_H

#include "io/format.h"

#include <stdio.h>

/* Writes `count` packed rows of `width` observables each, and flushes the file. The rows' padding
 * bits must be zero. For ptb64, a count that is not a multiple of 64 is refused. */
qb_status qb_write_shots(FILE *file, qb_format format, const uint8_t *rows, size_t width,
                         size_t count);

#endif
