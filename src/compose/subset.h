/* Some of a batch's shots, and the copies between that batch and a compact one of those shots. All
 * of this works on the host and on a device alike. */
#ifndef QB_COMPOSE_SUBSET_H
#define QB_COMPOSE_SUBSET_H

#include "stage/batch.h"

/* The shots are `count` entries of a list of indices, from entry `start` on. */
typedef struct qb_subset {
    qb_array list; /* In the batch's space. */
    size_t start, count;
} qb_subset;

/* Lists the shots whose row in one of the batch's arrays has 0 as its word `at`. The list is in any
 * order, and in the queue's scratch memory. */
qb_status qb_select_zeros(const qb_batch *batch, qb_array rows, size_t at, qb_subset *found);

/* Copies the subset's rows of one of the batch's arrays into `to`, which has room for just those.
 */
qb_status qb_gather(const qb_batch *whole, qb_array from, qb_subset subset, qb_array to);

/* Replaces the subset's records in `whole` with those in `part`, from their word `first_word` on.
 */
qb_status qb_scatter_records(const qb_batch *part, qb_subset subset, size_t first_word,
                             const qb_batch *whole);

/* Copies each record into a batch of the same shots whose layout is the same but for posteriors. */
qb_status qb_drop_posteriors(const qb_batch *from, const qb_batch *to);

#endif
