/* Parallel product-sum BP as operations, which are its GPU kernels and, on the host, its reference.
 * Messages lie in the device's memory, and each half of an iteration is a launch. */
#ifndef QB_BELIEF_FLOOD_H
#define QB_BELIEF_FLOOD_H

#include "relay/engine.h"

qb_relay_engine_maker qb_flood_engine;

#endif
