/* Turns the halves' posteriors into those of the whole model's variables. */
#ifndef QB_CORRELATED_POSTERIORS_H
#define QB_CORRELATED_POSTERIORS_H

#include "correlated/pass.h"

/* The batch is on the host, and its states are not yet used up. A variable gets the larger of its
 * parts' posteriors, since it cannot be likelier than either. If that has the wrong sign for the
 * answer, a variable in the answer gets 0, and any other keeps its prior. `halves` are the layouts
 * of the halves' records. */
qb_status qb_write_whole_posteriors(const qb_split_batch *batch, const qb_record_layout halves[2],
                                    qb_precision precision);

#endif
