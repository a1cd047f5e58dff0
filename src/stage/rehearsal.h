/* A rehearsal runs made-up work down every path of a tree of stages, so that real work of the same
 * size then compiles and allocates nothing. See `rehearses` in device/queue.h. */
#ifndef QB_STAGE_REHEARSAL_H
#define QB_STAGE_REHEARSAL_H

#include "device/queue.h"

/* `work` uses the `count` queues, which share a device. It runs until the device's operations have
 * passed all of their known-answer tests, since those would delay real work too. */
qb_status qb_rehearse(qb_queue *queues, size_t count, qb_status (*work)(void *context),
                      void *context);

#endif
