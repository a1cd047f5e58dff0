/* Turns a batch's records into the user's results, in the host's memory. */
#ifndef QB_STAGE_HOST_RESULTS_H
#define QB_STAGE_HOST_RESULTS_H

#include "stage/stage.h"

/* The batch's first shot has row `first` of the results. */
qb_status qb_write_host_results(const qb_stage *stage, const qb_batch *batch, size_t first,
                                const qb_results *results);

#endif
