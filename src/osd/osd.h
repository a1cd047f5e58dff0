/* Ordered-statistics decoding: solves a shot exactly, with the variables that BP found likeliest.
 */
#ifndef QB_OSD_OSD_H
#define QB_OSD_OSD_H

#include "relay/outcome.h"
#include "osd/sweep.h"

/* One thread's room. Starts as {0}; its memory is taken when first needed. */
typedef struct qb_osd {
    _Alignas(64) qb_arena arena;
    bool ready;
    qb_basis basis;
    qb_sweep sweep;
    uint32_t *keys, *ranking, *spare; /* Per variable. */
    uint32_t *rows;                   /* Per detector. */
    uint8_t *syndrome, *observables, *variables;
} qb_osd;

void qb_osd_free(qb_osd *osd);

/* Ranks the variables by the outcome's posteriors. If any errors can cause the packed detection
 * events, the outcome becomes such a solution, whose bits stay valid until the next call. */
qb_status qb_osd_solve(qb_osd *osd, const qb_problem *problem, const uint8_t *events,
                       qb_outcome *outcome);

#endif
