/* Where the resident kernel keeps each check, variable and message.
 *
 * Each edge's message is one word of local memory. A check's messages form its row, which one
 * thread reads in quads of four words. A variable's messages are thus scattered.
 *
 * The rows are sorted by falling degree. So are the variables, and a variable's place in that order
 * is its position. A group's threads work through either list in rounds: in round r, thread t has
 * row or position r * threads + t.
 *
 * The edges of a thread's variables are numbered through all rounds, and those numbers are its
 * slots. Every thread has the same slots: round r has as many as the highest degree in that round,
 * and a variable of lower degree leaves the last of them empty.
 *
 * A thread may also hold some edges in registers, which then have neither a word nor a slot. Their
 * variables take the first rounds, ahead of the sorted ones. held_edges.h says more.
 *
 * A model that is too large for this has two ways out:
 *
 * - The group is spread over several blocks, each with a unit's registers and local memory. A block
 *   has a share of the variables and their messages, and sorts its own. whole_rows.h says more.
 * - The rounds of variables are cut into slices, whose messages take turns in local memory. That
 *   suits a device that has far more registers than local memory. sliced_rows.h says more. */
#ifndef QB_RELAY_GPU_RESIDENT_LAYOUT_H
#define QB_RELAY_GPU_RESIDENT_LAYOUT_H

#include "relay/gpu/resident/seats.h"
#include "relay/gpu/resident/shape.h"
#include "relay/gpu/resident/sliced_rows.h"
#include "relay/gpu/resident/whole_rows.h"

typedef struct qb_resident_layout {
    qb_shape shape;
    qb_workload workload; /* It has each block's local bytes. */
    qb_seats seats;
    qb_rows rows;
    /* The shape's `slices` says which of these two describes the rows further. */
    qb_whole_rows whole;
    qb_sliced_rows sliced;
} qb_resident_layout;

/* Fails with QB_ERROR_UNSUPPORTED if a shot does not fit on chip. */
qb_status qb_resident_layout_init(qb_resident_layout *layout, const qb_problem *problem,
                                  const qb_gpu_limits *limits, const qb_shape *wish,
                                  qb_arena *arena);

#endif
