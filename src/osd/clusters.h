/* The clusters of localized statistics decoding. Each starts at a fired detector, and is *invalid*
 * while its variables cannot explain its part of the syndrome. The likeliest variable that touches
 * any invalid cluster is taken next, and joins all its detectors and their clusters into one.
 *
 * Letting the invalid clusters grow in turns is up to 40% faster on a toric code, but leaves the
 * sweep less to work with: it fails 1.4 times as often there. */
#ifndef QB_OSD_CLUSTERS_H
#define QB_OSD_CLUSTERS_H

#include "osd/parities.h"
#include "osd/ranking.h"
#include "stage/priors.h"

/* This stands where there is no detector or no step. */
#define QB_NO_LINK UINT32_MAX

/* A detector that is in a cluster. One member of each cluster is its root, and stands for it. */
typedef struct qb_member {
    /* The detector's own variables are a heap of `num_ranks` in the pool, whose top is `best`. A
     * variable that a cluster has taken is dropped only when it comes up. */
    qb_rank best;
    uint32_t ranks_at, num_ranks;
    /* The members that have variables left form a pairing heap by `best`, which merges at once. */
    uint32_t child, sibling;
    uint32_t root, next; /* Following `next` goes round the cluster. */

    /* These hold only for a root. */
    uint32_t top, size;
    uint32_t odd_parities; /* See parities.h. The cluster is valid if there are none. */
} qb_member;

typedef struct qb_clusters {
    const qb_model *model;
    qb_lists variables_of; /* Per detector. */
    qb_precision precision;
    const uint32_t *posteriors, *priors; /* The present shot's. `priors` may be NULL. */

    qb_parities parities;
    qb_member *members;         /* Per detector. */
    bool *is_member, *is_taken; /* Per detector, and per variable. */
    /* The members, of which the first `num_fired` have fired, and the variables taken. */
    uint32_t *detectors, *taken;
    size_t num_detectors, num_fired, num_taken;
    QB_VECTOR(qb_rank) pool;
    /* A heap that has each invalid cluster's next variable, among some that are out of date. */
    QB_VECTOR(qb_rank) queue;
} qb_clusters;

/* The clusters must start with `model`, `variables_of` and `precision`, and the rest zero. */
qb_status qb_clusters_init(qb_clusters *clusters, qb_arena *arena);
void qb_clusters_free(qb_clusters *clusters);

/* Grows a shot's clusters until all are valid, or until one shows that no errors explain it. */
qb_status qb_clusters_grow(qb_clusters *clusters, const uint8_t *events, bool *all_valid);

static inline bool qb_clusters_may_take(const qb_clusters *clusters, uint32_t variable) {
    return !clusters->is_taken[variable] &&
           !(clusters->priors && qb_is_ruled_out(qb_own_weight(clusters->priors, variable)));
}

#endif
