/* A batch on any back end, with OSD for the shots that BP leaves unsolved. */
#ifndef QB_COMPOSE_ESCALATE_H
#define QB_COMPOSE_ESCALATE_H

#include "api/backend.h"

/* `osds` is NULL for no OSD. */
qb_status qb_decode_with_osd(qb_engine *engine, qb_batch *batch, struct qb_osd *osds);

#endif
