/* A judge decodes shots whose true flips are known, and says of each whether it failed or was
 * discarded. Counting and the search for rare failures both rest on it. */
#ifndef QB_COMPOSE_JUDGE_H
#define QB_COMPOSE_JUDGE_H

#include "compose/verdict.h"
#include "stage/stage.h"

/* Which shots are discarded, as qb_counts describes. All zeros discards none. */
typedef struct qb_postselection {
    const uint8_t *detectors, *observables;
    double min_gap;
    bool bins_gaps; /* Unless this is set, the verdicts' bins mean nothing. */
} qb_postselection;

typedef struct qb_judge {
    qb_stage *stage;
    /* The operations' tables. The first has no bytes if no detector is post-selected. */
    qb_array detector_tables, observable_tables;
    u32 least_gap;
    bool needs_gaps;
} qb_judge;

qb_status qb_judge_init(qb_judge *judge, qb_stage *stage, qb_postselection postselection,
                        qb_arena *arena);

/* One batch's case before a judge. The arrays are in the batch's space. */
typedef struct qb_hearing {
    const qb_judge *judge;
    qb_batch *batch;
    qb_array truth;    /* A packed row of true observable flips for each shot. */
    qb_array verdicts; /* A word for each shot. */
    qb_array detector_tables, observable_tables;
} qb_hearing;

/* Puts a batch without arrays on the queue's device if there is one, and takes all the arrays. */
qb_status qb_open_hearing(const qb_judge *judge, qb_batch *batch, qb_hearing *hearing);

/* Decodes the batch's events, which it may overwrite, and writes the verdicts. The caller may fill
 * the events and the truth anew and call this again. */
qb_status qb_give_verdicts(const qb_hearing *hearing);

#endif
