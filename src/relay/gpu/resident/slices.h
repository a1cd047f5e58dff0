/* Cuts the rounds of variables into slices, so that each check has about as many edges in every
 * slice. layout.h explains rounds and positions. */
#ifndef QB_RELAY_GPU_RESIDENT_SLICES_H
#define QB_RELAY_GPU_RESIDENT_SLICES_H

#include "relay/gpu/resident/seats.h"

/* Reorders the rounds so that each slice's are consecutive, and then has variables of equal degree
 * trade positions. It tries above all to leave no check with over `most_edges` in a slice, but may
 * not succeed. `first_rounds` receives each slice's first round, and then the number of rounds. */
qb_status qb_cut_into_slices(qb_seats *seats, const qb_model *model, size_t slices,
                             size_t most_edges, uint32_t *first_rounds, qb_arena *arena);

#endif
