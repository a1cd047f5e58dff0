/* An engine is Relay-BP for one problem on one back end. It is costly to make, so several stages
 * can share one, each with its own limits on legs and iterations. */
#ifndef QB_RELAY_ENGINE_H
#define QB_RELAY_ENGINE_H

#include "relay/problem.h"
#include "stage/stage.h"

/* Each back end's own struct starts with this. It lives in an arena, like a stage. */
typedef struct qb_relay_engine {
    /* Decodes as a stage does. `problem` is the engine's own, or that cut short. */
    qb_status (*decode)(struct qb_relay_engine *engine, const qb_problem *problem,
                        const qb_batch *batch);
    bool takes_device_batches;
    qb_chunking chunking;
    size_t shots_at_once; /* A batch of this many takes no longer than its slowest shot. */
    const char *hardware; /* What the engine runs on, for people to read. */
    const char *shape;    /* A GPU kernel's shape in words, or NULL. */
} qb_relay_engine;

/* `device` is NULL for a back end on the host. The problem and the device outlive the engine. */
typedef qb_status qb_relay_engine_maker(const qb_problem *problem, qb_device *device,
                                        qb_arena *arena, qb_relay_engine **engine);

#endif
