/* The stage that runs an engine, with a race if the problem has chains. */
#ifndef QB_RELAY_STAGE_H
#define QB_RELAY_STAGE_H

#include "relay/engine.h"

/* Makes a stage that decodes `problem`, which must outlive it, on the engine. */
qb_status qb_relay_stage(qb_relay_engine *engine, const qb_problem *problem, qb_arena *arena,
                         qb_stage **stage);

#endif
