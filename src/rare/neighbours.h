/* Which variables share a detector, for moving a fault a little and for growing clusters. */
#ifndef QB_RARE_NEIGHBOURS_H
#define QB_RARE_NEIGHBOURS_H

#include "device/device.h"
#include "model/model.h"
#include "rare/neighbour_tables.h"

typedef struct qb_neighbours {
    qb_array tables;
    qb_neighbour_layout layout;
    qb_lists checks, variables; /* Both lie in the tables. */
} qb_neighbours;

qb_status qb_neighbours_init(qb_neighbours *neighbours, const qb_model *model, qb_arena *arena);

/* Fault lists, end to end. */
typedef struct qb_fault_lists {
    uint32_t *words;
    size_t count, list_words;
} qb_fault_lists;

/* Fills each list with a random connected cluster, which grows at the detectors that it leaves
 * fired, as part of a logical operator would. Rare variables are taken as often as common ones. A
 * cluster that cannot grow stays shorter than its list. The model must have variables. */
qb_status qb_grow_clusters(const qb_neighbours *neighbours, uint64_t seed, qb_fault_lists lists);

#endif
