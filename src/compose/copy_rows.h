/* Copies between the rows of two arrays, on the host or on a device. */
#ifndef QB_COMPOSE_COPY_ROWS_H
#define QB_COMPOSE_COPY_ROWS_H

#include "compose/copy_rows_operation.h"
#include "stage/batch.h"

typedef struct qb_row_copy {
    qb_array from;
    qb_rows from_rows;
    qb_array to;
    qb_rows to_rows;
    size_t count, run_bytes;
    bool xors;
    qb_array list; /* Of row numbers, for a side that is `listed`. */
    size_t list_start;
} qb_row_copy;

/* The arrays are in the batch's space, and the work joins its queue. */
qb_status qb_copy_rows(const qb_batch *batch, const qb_row_copy *copy);

#endif
