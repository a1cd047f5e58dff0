/* A small batch lasts as long as its slowest shot. Where the usual kernel puts several groups on a
 * unit, a second kernel with one wide group on each unit finishes that shot sooner. */
#ifndef QB_RELAY_GPU_LOW_LATENCY_H
#define QB_RELAY_GPU_LOW_LATENCY_H

#include "relay/gpu/loaded.h"

/* Gives an engine that loads such a kernel when a small batch is rehearsed, and from then on sends
 * small batches to it. That is `usual` itself if wider groups would not help. */
qb_status qb_with_low_latency(qb_loaded_kernel *usual, const qb_problem *problem, qb_arena *arena,
                              qb_relay_engine **engine);

#endif
