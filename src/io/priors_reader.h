/* Reads each shot's priors from a stream, a row at a time, and holds them until they are taken. */
#ifndef QB_IO_PRIORS_READER_H
#define QB_IO_PRIORS_READER_H

#include "io/format.h"
#include "io/stream.h"

typedef struct qb_priors_layout {
    qb_priors_format format;
    size_t errors; /* Of the model. */
    /* The reader holds at most this many rows and values, but always has room for one row. */
    size_t most_rows, most_values;
} qb_priors_layout;

typedef struct qb_priors_reader qb_priors_reader;

/* Call qb_priors_reader_free even if this fails, on a pointer that started as NULL. */
qb_status qb_priors_reader_create(qb_byte_source *source, void *context, qb_priors_layout layout,
                                  qb_priors_reader **reader);
void qb_priors_reader_free(qb_priors_reader *reader);

/* Whether the rows must be taken before another is read. */
bool qb_priors_reader_is_full(const qb_priors_reader *reader);

/* Reads and checks one row. `*found` is false at the end of the stream. A failure of the source is
 * returned with its own message. */
qb_status qb_read_priors(qb_priors_reader *reader, bool *found);

/* Points `priors` at the whole rows that have not been taken yet, and returns their number. They
 * last until the next qb_read_priors. The source may call this too, in the middle of a row. */
size_t qb_take_priors(qb_priors_reader *reader, qb_priors *priors);

#endif
