#include "compose/escalate.h"

enum { SHOTS_AT_ONCE = 1 << 14 };

/* Relay-BP leaves few shots unsolved, and keeping every shot's posteriors for their sake would slow
 * all. So those few run their first leg again. */
static qb_status decode_twice(qb_engine *engine, qb_batch *batch, struct qb_osd *osds,
                              qb_arena *arena) {
    if (!batch->results.converged)
        QB_TAKE(arena, batch->results.converged, batch->num_shots);
    QB_TRY(engine->decode(engine, batch));

    const qb_problem first_leg = qb_problem_cut_short(batch->problem, 0, SIZE_MAX);
    const size_t most = qb_min(SHOTS_AT_ONCE, batch->num_shots), bytes = batch->shot_bytes;
    uint8_t *shots;
    size_t *places;
    QB_TAKE(arena, shots, most * bytes);
    QB_TAKE(arena, places, most);
    qb_batch unsolved = *batch;
    unsolved.problem = &first_leg;
    unsolved.shots = shots;
    unsolved.places = places;
    unsolved.osds = osds;
    unsolved.results.iterations = unsolved.results.legs = NULL;
    for (size_t shot = 0; shot < batch->num_shots;) {
        for (unsolved.num_shots = 0; shot < batch->num_shots && unsolved.num_shots < most; shot++)
            if (!batch->results.converged[shot]) {
                memcpy(shots + unsolved.num_shots * bytes, batch->shots + shot * bytes, bytes);
                places[unsolved.num_shots++] = shot;
            }
        if (unsolved.num_shots)
            QB_TRY(engine->decode(engine, &unsolved));
    }
    return QB_OK;
}

qb_status qb_decode_with_osd(qb_engine *engine, qb_batch *batch, struct qb_osd *osds) {
    if (!osds || !batch->problem->settings.later_legs) {
        batch->osds = osds;
        return engine->decode(engine, batch);
    }
    qb_arena arena = {0};
    const qb_status status = decode_twice(engine, batch, osds, &arena);
    qb_arena_free(&arena);
    return status;
}
