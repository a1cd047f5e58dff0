/* Settles on the host what a device leaves in doubt when it weighs shots. See qb_doubt. */
#ifndef QB_PRIORS_DOUBTS_H
#define QB_PRIORS_DOUBTS_H

#include "priors/given.h"

/* Takes an empty list of doubts on the queue's device, and sets the numbers' capacity. */
qb_status qb_start_doubts(qb_queue *queue, qb_weigh_numbers *numbers, qb_array *doubts);

/* Waits for the list, and mends the batch's rows of priors or refuses a probability. `first` is the
 * shot of the call at which the batch starts. If the list has overflowed, this sets `too_many` and
 * mends nothing. */
qb_status qb_settle_doubts(const qb_batch *batch, const qb_weigh_numbers *numbers, qb_array doubts,
                           size_t first, bool *too_many);

#endif
