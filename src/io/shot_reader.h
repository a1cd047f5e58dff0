/* Reads shots from a stream, a batch at a time, in bounded memory. */
#ifndef QB_IO_SHOT_READER_H
#define QB_IO_SHOT_READER_H

#include "io/format.h"

#include <stdio.h>

typedef struct qb_shot_layout {
    qb_format format;
    size_t detectors, observables; /* A shot holds the detectors, then the observables. */
    size_t ignored_observables;    /* The dets format may name these too; they are dropped. */
} qb_shot_layout;

typedef struct qb_shot_reader qb_shot_reader;

/* The file stays the caller's. */
qb_status qb_shot_reader_create(FILE *file, qb_shot_layout layout, qb_shot_reader **reader);
void qb_shot_reader_free(qb_shot_reader *reader);

/* Before the first read: whether a binary file starts with nothing but lines of 0 and 1. */
bool qb_shot_reader_suspects_text(const qb_shot_reader *reader);

/* Fills packed rows of detectors and of observables. Reads fewer than `capacity` shots only at the
 * end of the file. */
qb_status qb_read_shots(qb_shot_reader *reader, uint8_t *detectors, uint8_t *observables,
                        size_t capacity, size_t *count);

#endif
