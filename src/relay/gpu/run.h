/* Decodes a batch with a loaded kernel, in as many launches as that takes. */
#ifndef QB_RELAY_GPU_RUN_H
#define QB_RELAY_GPU_RUN_H

#include "relay/gpu/loaded.h"

/* This is the `decode` of an engine that is a qb_loaded_kernel. */
qb_status qb_run_kernel(qb_relay_engine *engine, const qb_problem *problem, const qb_batch *batch);

#endif
