/* Decodes a call whose shots have their own priors, from the user's arrays into the user's results.
 */
#ifndef QB_PRIORS_CALL_H
#define QB_PRIORS_CALL_H

#include "priors/weigher.h"
#include "stage/call.h"

/* The call's stage is the weigher's. Dense priors are in the call's space. */
qb_status qb_run_call_with_priors(qb_pipeline *pipeline, const qb_weigher *weigher,
                                  const qb_call *call, const qb_priors *priors);

#endif
