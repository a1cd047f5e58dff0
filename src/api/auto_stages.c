#include "api/auto_stages.h"

#include "compose/escalate.h"
#include "compose/gaps.h"
#include "correlated/home.h"
#include "lookup/lookup.h"

qb_status qb_surround_for_auto(const qb_blueprint *blueprint, qb_device *device, qb_arena *arena,
                               qb_stage **stage) {
    if (!blueprint->problem.settings.has_shot_priors) {
        qb_stage *lookup;
        QB_TRY(qb_lookup_stage(&blueprint->problem, *stage, device, arena, &lookup));
        QB_TRY(qb_escalate(lookup, *stage, QB_SECOND_EFFORT, arena, stage));
    }
    QB_TRY(qb_estimate_gaps(*stage, arena, stage));
    return qb_keep_in_one_space(*stage, device, arena, stage);
}
