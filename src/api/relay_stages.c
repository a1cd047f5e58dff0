#include "api/relay_stages.h"

#include "compose/by_size.h"
#include "compose/escalate.h"
#include "osd/osd.h"
#include "relay/race.h"
#include "relay/stage.h"

qb_status qb_join_first_leg(qb_relay_engine *engine, const qb_problem *problem, size_t iterations,
                            qb_arena *arena, qb_stage **stage) {
    qb_problem *one_leg;
    QB_TAKE(arena, one_leg, 1);
    *one_leg = qb_problem_cut_short(problem, 0, iterations);
    return qb_relay_stage(engine, one_leg, arena, stage);
}

/* Each chain repeats the first leg. So unless the engine has room for all chains at once, the shots
 * that this leg ends are found beforehand, and do not race. */
static qb_status join_legs(qb_relay_engine *engine, const qb_problem *problem, qb_arena *arena,
                           qb_stage **stage) {
    const size_t chains = qb_chains_of(problem);
    const size_t iterations = qb_iterations_to_end_early(problem->settings.stop);
    qb_stage *screened;
    QB_TRY(qb_relay_stage(engine, problem, arena, stage));
    if (chains < 2 || !iterations)
        return QB_OK;
    QB_TRY(qb_join_first_leg(engine, problem, iterations, arena, &screened));
    QB_TRY(qb_escalate(screened, *stage, QB_SECOND_EFFORT, arena, &screened));
    return qb_choose_by_size(engine->shots_at_once / chains, *stage, screened, arena, stage);
}

qb_status qb_join_relay(qb_relay_engine *engine, const qb_problem *problem, qb_osd_settings osd,
                        qb_arena *arena, qb_stage **stage) {
    QB_TRY(join_legs(engine, problem, arena, stage));
    if (osd.method == QB_NO_OSD)
        return QB_OK;
    qb_stage *fallback;
    QB_TRY(qb_osd_stage(*stage, osd, problem->settings.threads, arena, &fallback));
    /* OSD reads the first leg's posteriors. Relay-BP leaves few shots unsolved, and writing every
     * shot's posteriors for their sake would slow them all. So those few run that leg again. */
    if (problem->settings.stop.later_legs) {
        qb_stage *first_leg;
        QB_TRY(qb_join_first_leg(engine, problem, SIZE_MAX, arena, &first_leg));
        QB_TRY(qb_escalate(first_leg, fallback, QB_FIRST_EFFORT, arena, &fallback));
    }
    return qb_escalate(*stage, fallback, QB_FIRST_EFFORT, arena, stage);
}
