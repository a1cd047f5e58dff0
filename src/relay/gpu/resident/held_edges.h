/* Finds edges whose messages can stay in registers. layout.h explains rows, rounds and positions.
 *
 * If a thread has both a variable and the row of one of its edges, that edge's messages need not
 * pass through local memory, which is what limits the kernel's speed. The thread then holds the
 * edge. Each variable can have one, which is over a quarter of all edges in a sparse code.
 *
 * All threads run the same code, so edges are held a whole round of variables at a time. In such a
 * round the variables have one degree, and each thread's is on its row of one round of rows. A
 * thread whose row cannot get such a variable has a hole, which is a position with no variable. The
 * held rounds come first, in the order of their rows' rounds. */
#ifndef QB_RELAY_GPU_RESIDENT_HELD_EDGES_H
#define QB_RELAY_GPU_RESIDENT_HELD_EDGES_H

#include "relay/gpu/resident/rows.h"
#include "relay/gpu/resident/seats.h"

/* Fills up to the shape's `held_edges` rounds, but never so as to need more rounds in all.
 * `row_pieces` has each row's piece, or QB_NONE. The seats must have their empty positions. */
qb_status qb_hold_edges(qb_seats *seats, const qb_rows *rows, const uint32_t *row_pieces,
                        const qb_model *model, const qb_shape *shape, qb_arena *arena);

#endif
