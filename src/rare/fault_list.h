/* A fault list holds the faults of one shot, as outcomes of the sampler's lottery. One may come up
 * twice, and then cancels, as sample/sampler.h explains. This file is portable. */
#ifndef QB_RARE_FAULT_LIST_H
#define QB_RARE_FAULT_LIST_H

/* A list is a row of words, which starts with these. */
enum {
    QB_LIST_LENGTH,
    /* A walk adds the length to this before each step. The sum gives the walker's weight. */
    QB_LIST_LENGTHS_SUMMED,
    /* A walk adds 1 to this for each step that it takes, or that would have changed nothing. */
    QB_LIST_STEPS_TAKEN,
    QB_LIST_FAULTS
};

#endif
