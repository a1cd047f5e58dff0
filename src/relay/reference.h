/* The reference back end, which defines the answer that every other must give, bit for bit. */
#ifndef QB_RELAY_REFERENCE_H
#define QB_RELAY_REFERENCE_H

#include "base/text.h"
#include "relay/engine.h"

#define QB_REFERENCE_HARDWARE "one CPU core, scalar"

qb_relay_engine_maker qb_reference_engine;

/* Appends what the back end runs on. */
qb_status qb_describe_reference(qb_text *hardware);

#endif
