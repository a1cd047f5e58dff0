/* Solves one shot by ordered statistics. */
#ifndef QB_OSD_SOLVER_H
#define QB_OSD_SOLVER_H

#include "osd/cycles.h"
#include "osd/settings.h"
#include "osd/sweep.h"
#include "stage/batch.h"

/* One thread's working memory, which is taken at the first shot. Starts with the model, the
 * precision of the posteriors and the settings, and with the rest zero. */
typedef struct qb_osd_solver {
    _Alignas(64) const qb_model *model;
    qb_precision precision;
    qb_osd_settings settings;

    qb_arena arena;
    bool ready;
    qb_basis basis;
    qb_sweep sweep;
    qb_cycles cycles;                 /* For OSD-E. A pivot's choice is at its row. */
    uint32_t *keys, *ranking, *spare; /* Per variable. */
    uint32_t *rows;                   /* Per detector. */
    uint8_t *syndrome, *no_events;
} qb_osd_solver;

void qb_osd_solver_free(qb_osd_solver *solver);

/* Ranks the variables by the posteriors in the shot's record. If any errors can cause the shot's
 * detection events, the record's answer becomes such a solution. */
qb_status qb_osd_solve(qb_osd_solver *solver, const qb_batch *batch, size_t shot);

#endif
