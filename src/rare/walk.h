/* Metropolis chains of fault lists that fail. Each chain is a walker, and a step of all walkers is
 * one batch for the decoder. With a device, the lists stay there for the whole walk.
 *
 * In a step, each fault dies or shifts to a neighbour with some chance, and new faults are born at
 * the rate that makes up for the deaths. Such a step is reversible for the noise itself, so a
 * walker takes it exactly if the new list fails too. It renews many faults for the price of one
 * decoding. */
#ifndef QB_RARE_WALK_H
#define QB_RARE_WALK_H

#include "compose/judge.h"
#include "rare/neighbours.h"
#include "sample/sampler.h"
#include "stage/pipeline.h"

typedef struct qb_walk {
    uint64_t seed;
    size_t steps;
    double death, shift; /* Each fault's chances in a step. */
    /* Step k, counted from 1, has `births` times cooling^k births on average. */
    double births, cooling;
    /* If set, the walkers need not fail at the start. A step that changes nothing then tests them.
     */
    bool decodes_unchanged;
} qb_walk;

/* `births` draws `walk.births` faults on average. With a device, its tables and those of the
 * neighbours must have their copies there. */
qb_status qb_run_walk(qb_pipeline *pipeline, const qb_judge *judge, const qb_sampler *births,
                      const qb_neighbours *neighbours, qb_walk walk, qb_fault_lists walkers);

#endif
