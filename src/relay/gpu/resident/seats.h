/* Gives each variable to a thread, and each edge a seat. layout.h explains blocks, positions,
 * rounds and slots. */
#ifndef QB_RELAY_GPU_RESIDENT_SEATS_H
#define QB_RELAY_GPU_RESIDENT_SEATS_H

#include "model/model.h"
#include "relay/gpu/shape.h"

typedef struct qb_seats {
    /* Each variable's block, and the most variables and edges that any block has. */
    uint32_t *variable_blocks;
    size_t block_variables, block_edges;

    size_t threads, rounds; /* The threads are those of all blocks together. */
    uint32_t *variables;    /* Each position's variable, or QB_NONE. */

    /* held_edges.h explains these. The starts are each round of rows' first held round, and then
     * the number of held rounds. */
    size_t held_rounds;
    uint32_t *held_starts;
    uint32_t *held_edge_of; /* Each variable's, or QB_NONE. */

    size_t slots, min_degree, max_degree;
    uint32_t *round_starts; /* Each round's first slot, and then the number of slots. */
    uint32_t *slot_edges;   /* For each slot, how many threads have an edge in it, and then 0. */
    /* Each edge's seat for banks.h, which is slot * threads + thread, or QB_NONE if it is held. */
    uint32_t *edge_seats;
} qb_seats;

/* These are the steps, in order. Edges may be held after the second, which leaves all positions
 * empty, and variables may trade positions after the third. */
qb_status qb_deal_to_blocks(qb_seats *seats, const qb_model *model, size_t blocks, qb_arena *arena);
qb_status qb_make_positions(qb_seats *seats, const qb_model *model, const qb_shape *shape,
                            qb_arena *arena);
qb_status qb_place_variables(qb_seats *seats, const qb_model *model, const qb_shape *shape,
                             qb_arena *arena);
qb_status qb_seat_edges(qb_seats *seats, const qb_model *model, qb_arena *arena);

/* The degree of the variable at a position, or 0 if there is none. */
size_t qb_degree_at(const qb_seats *seats, const qb_model *model, size_t position);

#endif
