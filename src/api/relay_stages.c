#include "api/relay_stages.h"

#include "compose/escalate.h"
#include "osd/osd.h"

qb_status qb_join_relay(qb_relay_engine *engine, const qb_problem *problem, qb_osd_settings osd,
                        qb_arena *arena, qb_stage **stage) {
    QB_TRY(qb_relay_stage(engine, problem, arena, stage));
    if (osd.method == QB_NO_OSD)
        return QB_OK;
    qb_stage *fallback;
    QB_TRY(qb_osd_stage(*stage, osd, problem->settings.threads, arena, &fallback));
    /* OSD reads the first leg's posteriors. Relay-BP leaves few shots unsolved, and writing every
     * shot's posteriors for their sake would slow them all. So those few run that leg again. */
    if (problem->settings.stop.later_legs) {
        qb_problem *one_leg;
        qb_stage *first_leg;
        QB_TAKE(arena, one_leg, 1);
        *one_leg = qb_problem_cut_short(problem, 0, SIZE_MAX);
        QB_TRY(qb_relay_stage(engine, one_leg, arena, &first_leg));
        QB_TRY(qb_escalate(first_leg, fallback, QB_FIRST_EFFORT, arena, &fallback));
    }
    return qb_escalate(*stage, fallback, QB_FIRST_EFFORT, arena, stage);
}
