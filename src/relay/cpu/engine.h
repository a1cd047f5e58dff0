/* The cpu back end, which uses vector instructions and threads. */
#ifndef QB_RELAY_CPU_ENGINE_H
#define QB_RELAY_CPU_ENGINE_H

#include "base/text.h"
#include "relay/engine.h"

qb_relay_engine_maker qb_cpu_engine;

/* Appends the instruction set and the number of threads that the back end would use with the
 * default options. */
qb_status qb_describe_cpu(qb_text *hardware);

#endif
