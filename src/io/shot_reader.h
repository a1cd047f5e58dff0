/* Reads shots from a stream, a batch at a time, in bounded memory. */
#ifndef QB_IO_SHOT_READER_H
#define QB_IO_SHOT_READER_H

#include "io/format.h"

#include <stdio.h>

typedef struct qb_shot_layout {
    qb_format format;
    size_t detectors, observables; /* A shot holds this many detectors, then observables. */
    /* How many more observables a line of the dets format may name. Those are dropped. */
    size_t ignored_observables;
} qb_shot_layout;

typedef struct qb_shot_reader qb_shot_reader;

/* The reader never closes the file. Call qb_shot_reader_free even if this fails, on a pointer that
 * started as NULL. */
qb_status qb_shot_reader_create(FILE *file, qb_shot_layout layout, qb_shot_reader **reader);
void qb_shot_reader_free(qb_shot_reader *reader);

/* Whether a file in a binary format starts with nothing but lines of 0 and 1, which suggests that
 * it is really in the 01 format. Ask before the first qb_read_shots. */
bool qb_shot_reader_suspects_text(const qb_shot_reader *reader);

/* Reads up to `capacity` shots, as a packed row of `detectors` and one of `observables` for each.
 * `*count` is less than `capacity` only at the end of the file. */
qb_status qb_read_shots(qb_shot_reader *reader, uint8_t *detectors, uint8_t *observables,
                        size_t capacity, size_t *count);

#endif
