/* The stages that preset auto puts around its passes. */
#ifndef QB_API_AUTO_STAGES_H
#define QB_API_AUTO_STAGES_H

#include "api/blueprint.h"

/* Replaces `stage` with a composite that tries the look-up first, and makes every gap finite. */
qb_status qb_surround_for_auto(const qb_blueprint *blueprint, qb_device *device, qb_arena *arena,
                               qb_stage **stage);

#endif
