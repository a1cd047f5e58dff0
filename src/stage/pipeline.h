/* Cuts a batch into chunks and keeps one in each queue. Copies then overlap with decoding, the next
 * chunk fills the device while the slowest shots of the last one finish, and memory is bounded. A
 * chunk is one launch, unless that would run long: then further launches go on where it stopped. */
#ifndef QB_STAGE_PIPELINE_H
#define QB_STAGE_PIPELINE_H

#include "relay/gpu/engine.h"

qb_status qb_pipeline_decode(qb_engine *engine, qb_batch *batch);

#endif
