/* The steps from which the Python package's `estimate` is made. They are not part of the public
 * interface. The caller enters its own qb_progress, and lists hold outcomes that the model has. */
#ifndef QB_API_RARE_H
#define QB_API_RARE_H

#include "rare/walk.h"

/* Does what qb_count_failures does, for shots with this number of faults. The lists receive the
 * faults of the first shots that fail, and `counts->failing_capacity` must be their number. */
qb_status qb_draw_failures(qb_decoder *decoder, qb_flip_count faults, qb_shot_range shots,
                           qb_counts *counts, qb_fault_lists lists);

qb_status qb_walk_failures(qb_decoder *decoder, qb_postselection postselection, qb_walk walk,
                           qb_fault_lists walkers);

/* Writes a packed row of detection events for each list. */
qb_status qb_events_of_lists(const qb_model *model, qb_fault_lists lists, uint8_t *events);

/* See qb_grow_clusters. */
qb_status qb_draw_clusters(qb_decoder *decoder, uint64_t seed, qb_fault_lists lists);

#endif
