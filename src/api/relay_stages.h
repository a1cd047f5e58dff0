/* Joins Relay-BP or plain BP on one engine with what goes round it. */
#ifndef QB_API_RELAY_STAGES_H
#define QB_API_RELAY_STAGES_H

#include "osd/solver.h"
#include "relay/engine.h"

/* Makes a stage for `problem`, which is the engine's own or that cut short, with OSD behind it if
 * the settings ask for that. The problem must outlive the stage. */
qb_status qb_join_relay(qb_relay_engine *engine, const qb_problem *problem, qb_osd_settings osd,
                        qb_arena *arena, qb_stage **stage);

/* A stage that runs only the problem's first leg, for at most `iterations`. */
qb_status qb_join_first_leg(qb_relay_engine *engine, const qb_problem *problem, size_t iterations,
                            qb_arena *arena, qb_stage **stage);

#endif
