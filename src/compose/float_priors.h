/* Completes a batch's rows of priors from their quantized LLRs, if its stage is in floating point.
 */
#ifndef QB_COMPOSE_FLOAT_PRIORS_H
#define QB_COMPOSE_FLOAT_PRIORS_H

#include "stage/stage.h"

qb_status qb_complete_float_priors(const qb_batch *batch, const qb_stage *stage);

#endif
