#ifndef QB_BELIEF_BANDS_H
#define QB_BELIEF_BANDS_H

#include "belief/band_tables.h"
#include "device/device.h"
#include "relay/problem.h"

/* Makes the tables of band_tables.h, on the host. */
qb_status qb_make_bands(const qb_problem *problem, size_t width, qb_arena *arena, qb_array *tables);

#endif
