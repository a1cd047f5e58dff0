/* Solves one shot by localized statistics (LSD; Hillmann et al., arXiv:2406.18655), in a time that
 * follows the size of the shot's clusters and not that of the model. */
#ifndef QB_OSD_LSD_H
#define QB_OSD_LSD_H

#include "osd/clusters.h"
#include "osd/cycles.h"
#include "osd/settings.h"
#include "stage/batch.h"

/* One thread's working memory, which is taken at the first shot. Starts with the settings and with
 * what clusters.h asks for, and with the rest zero. */
typedef struct qb_lsd_solver {
    _Alignas(64) qb_osd_settings settings;
    qb_clusters clusters;

    qb_arena arena;
    bool ready;
    bool *in_solution; /* Per step of the elimination. */

    /* These are for the sweep. Each cluster's steps are a list, from its last to its first. */
    uint32_t *last_step;    /* Per root. */
    uint32_t *earlier_step; /* Per step. */
    QB_VECTOR(qb_rank) enclosed;
    QB_VECTOR(uint32_t) outside;
    bool *in_basis; /* Per variable, and all false between clusters. */
    qb_cycles cycles;
} qb_lsd_solver;

void qb_lsd_solver_free(qb_lsd_solver *solver);

/* Grows clusters by the posteriors in the shot's record. If any errors can cause the shot's
 * detection events, the record's answer becomes such a solution. */
qb_status qb_lsd_solve(qb_lsd_solver *solver, const qb_batch *batch, size_t shot);

#endif
