/* Tunes the GPU kernel of the decoder that some options would make. */
#ifndef QB_API_TUNE_H
#define QB_API_TUNE_H

#include "relay/gpu/tune.h"

qb_status qb_tune(const qb_model *model, const qb_options *options, qb_tuning_report *report);

#endif
