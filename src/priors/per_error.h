/* The results `errors` and `posteriors` of shots that have their own priors. Which error stands for
 * a variable, and which errors are taken to have happened, then differ from shot to shot. The host
 * works these out, also for arrays on a device. */
#ifndef QB_PRIORS_PER_ERROR_H
#define QB_PRIORS_PER_ERROR_H

#include "priors/given.h"
#include "stage/call.h"

/* `step_bits` has each shot's QB_PRIORS_STEP_BITS, if posteriors are wanted. */
qb_status qb_write_per_error_results(const qb_call *call, const qb_given *given,
                                     const qb_batch *batch, const int32_t *step_bits);

#endif
