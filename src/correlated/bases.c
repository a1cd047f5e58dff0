#include "correlated/bases.h"

#include "base/progress.h"
#include "model/symptom_index.h"

#include <stdlib.h>

enum {
    MOST_VOTING_DETECTORS = 64, /* A larger error does not vote, since its votes would be many. */
    MOST_PIECES_TRIED = 1024,   /* For one error. This keeps the search linear in the model. */
    MOST_CUTS = 6,
    /* An error's votes on two detectors, which its cuts share. All counts of cuts divide it. */
    VOTES = 60,
};

typedef struct finder {
    const qb_model *model;
    uint32_t *edge_variables;
    /* Each variable's ways of being two others side by side, from its entry in `cut_starts` on. A
     * cut has a bit for each of the variable's detectors that is in the first piece. */
    QB_VECTOR(uint64_t) cuts;
    uint32_t *cut_starts;

    /* The clusters are a forest. A detector is `opposed` if it is not in its parent's basis. */
    uint32_t *parents;
    uint8_t *opposed;
} finder;

/* ---- Errors that are two others side by side ---- */

static uint64_t mask_of_piece(qb_lists checks, uint32_t whole, uint32_t piece) {
    uint64_t mask = 0;
    uint32_t next = checks.starts[piece];
    for (uint32_t k = 0; k < qb_list_length(checks, whole) && next < checks.starts[piece + 1]; k++)
        if (checks.items[checks.starts[whole] + k] == checks.items[next]) {
            mask |= UINT64_C(1) << k;
            next++;
        }
    return mask;
}

/* One piece of any cut begins with the variable's own first detector. */
static qb_status find_cuts(finder *self, const qb_symptom_index *index, qb_lists by_first_detector,
                           uint32_t whole, bool *is_piece) {
    const qb_lists checks = self->model->checks;
    const uint32_t degree = qb_list_length(checks, whole),
                   first = checks.items[checks.starts[whole]];
    const uint32_t *candidates = by_first_detector.items + by_first_detector.starts[first];
    const size_t tried = qb_min(qb_list_length(by_first_detector, first), MOST_PIECES_TRIED);
    for (size_t k = 0; k < tried && self->cuts.count - self->cut_starts[whole] < MOST_CUTS; k++) {
        const uint32_t piece = candidates[k];
        if (qb_list_length(checks, piece) >= degree)
            continue;
        const uint32_t rest = qb_variable_with(index, index->hashes[whole] ^ index->hashes[piece]);
        if (rest == QB_NO_VARIABLE ||
            qb_list_length(checks, piece) + qb_list_length(checks, rest) != degree)
            continue;
        QB_PUSH(self->cuts, mask_of_piece(checks, whole, piece));
        is_piece[piece] = is_piece[rest] = true;
    }
    return QB_OK;
}

static qb_status find_pieces(finder *self, qb_arena *scratch, qb_bases *bases) {
    const qb_model *model = self->model;
    const qb_lists checks = model->checks;
    qb_symptom_index index;
    qb_lists by_first_detector;
    uint32_t *first_detectors;
    bool *is_piece;
    QB_TAKE(scratch, is_piece, model->num_variables);
    QB_TRY(qb_index_symptoms(model, true, scratch, &index));
    QB_TAKE(scratch, first_detectors, model->num_variables);
    for (uint32_t v = 0; v < model->num_variables; v++) {
        first_detectors[v] = checks.items[checks.starts[v]];
        for (uint32_t edge = checks.starts[v]; edge < checks.starts[v + 1]; edge++)
            self->edge_variables[edge] = v;
    }
    QB_TRY(qb_list_by_key(first_detectors, model->num_variables, model->num_detectors, scratch,
                          &by_first_detector));
    for (uint32_t v = 0; v < model->num_variables; v++) {
        QB_TRY(qb_poll_at(v));
        if (qb_list_length(checks, v) <= MOST_VOTING_DETECTORS)
            QB_TRY(find_cuts(self, &index, by_first_detector, v, is_piece));
        self->cut_starts[v + 1] = (uint32_t)self->cuts.count;
        bases->num_composite += self->cut_starts[v + 1] != self->cut_starts[v];
    }
    for (uint32_t v = 0; v < model->num_variables; v++)
        bases->num_pieces += is_piece[v];
    return QB_OK;
}

/* ---- Clusters ---- */

/* Returns a detector's root, which it also makes its parent. */
static uint32_t root_of(const finder *self, uint32_t detector) {
    uint32_t root = detector;
    uint8_t opposed = 0;
    for (; self->parents[root] != root; root = self->parents[root])
        opposed ^= self->opposed[root];
    while (detector != root) {
        const uint32_t parent = self->parents[detector];
        const uint8_t step = self->opposed[detector];
        self->parents[detector] = root;
        self->opposed[detector] = opposed;
        opposed ^= step;
        detector = parent;
    }
    return root;
}

/* A cluster's strongest tie. Positive votes say that the two roots are in the same basis. */
typedef struct tie {
    uint32_t root, other;
    int64_t votes;
} tie;

typedef struct ballot {
    int64_t *votes;  /* For each other cluster's root. All are 0 between two clusters' counts. */
    uint32_t *voted; /* The roots that have had votes. */
    bool *has_votes;
    size_t num_voted;
} ballot;

/* An error's votes on its detectors at two places in its list. */
static int votes_for_same_basis(const finder *self, uint32_t variable, uint32_t a, uint32_t b) {
    const uint32_t first = self->cut_starts[variable], end = self->cut_starts[variable + 1];
    int votes = VOTES;
    for (uint32_t k = first; k < end; k++)
        if ((self->cuts.items[k] >> a ^ self->cuts.items[k] >> b) & 1)
            votes -= 2 * VOTES / (int)(end - first);
    return votes;
}

/* Counts the votes of the error that has this edge, between its detector and other clusters. */
static void count_votes(const finder *self, uint32_t edge, ballot *box) {
    const qb_lists checks = self->model->checks;
    const uint32_t variable = self->edge_variables[edge], first = checks.starts[variable];
    const uint32_t own = checks.items[edge], degree = qb_list_length(checks, variable);
    for (uint32_t k = 0; degree <= MOST_VOTING_DETECTORS && k < degree; k++) {
        const uint32_t other = checks.items[first + k], root = self->parents[other];
        if (root == self->parents[own])
            continue;
        const int votes = votes_for_same_basis(self, variable, edge - first, k);
        box->votes[root] += self->opposed[own] == self->opposed[other] ? votes : -votes;
        if (!box->has_votes[root])
            box->voted[box->num_voted++] = root;
        box->has_votes[root] = true;
    }
}

static qb_status find_tie(const finder *self, qb_lists clusters, bool takes_opposites, ballot *box,
                          tie *best) {
    const qb_lists edges = self->model->check_edges;
    for (uint32_t m = clusters.starts[best->root]; m < clusters.starts[best->root + 1]; m++)
        for (uint32_t k = edges.starts[clusters.items[m]]; k < edges.starts[clusters.items[m] + 1];
             k++) {
            QB_TRY(qb_poll_at(k));
            count_votes(self, edges.items[k], box);
        }
    while (box->num_voted) {
        const uint32_t other = box->voted[--box->num_voted];
        const int64_t votes = box->votes[other];
        if ((takes_opposites ? llabs(votes) : votes) > llabs(best->votes))
            *best = (tie){best->root, other, votes};
        box->votes[other] = 0;
        box->has_votes[other] = false;
    }
    return QB_OK;
}

/* Joins each cluster along its strongest tie, as in a round of Boruvka's algorithm. */
static qb_status merge_once(const finder *self, bool takes_opposites, qb_arena *scratch,
                            bool *merged) {
    const size_t count = self->model->num_detectors;
    qb_lists clusters;
    ballot box = {0};
    tie *ties;
    QB_TAKE(scratch, box.votes, count);
    QB_TAKE(scratch, box.voted, count);
    QB_TAKE(scratch, box.has_votes, count);
    QB_TAKE(scratch, ties, count);
    for (uint32_t detector = 0; detector < count; detector++)
        ties[detector] = (tie){detector, root_of(self, detector)};
    QB_TRY(qb_list_by_key(self->parents, count, count, scratch, &clusters));
    for (uint32_t root = 0; root < count; root++)
        QB_TRY(find_tie(self, clusters, takes_opposites, &box, &ties[root]));
    *merged = false;
    for (const tie *next = ties; next < ties + count; next++) {
        const uint32_t root = root_of(self, next->root), other = root_of(self, next->other);
        if (root == other)
            continue;
        self->opposed[root] =
            self->opposed[next->root] ^ self->opposed[next->other] ^ (next->votes < 0);
        self->parents[root] = other;
        *merged = true;
    }
    return QB_OK;
}

static qb_status merge_clusters(const finder *self, bool takes_opposites) {
    for (bool merged = true; merged;) {
        qb_arena scratch = {0};
        const qb_status status = merge_once(self, takes_opposites, &scratch, &merged);
        qb_arena_free(&scratch);
        QB_TRY(status);
    }
    return QB_OK;
}

/* In each cluster, side 0 is the basis in which more errors flip observables on their own. If the
 * model has observables, a cluster without any goes to side 1, unless it has both bases. */
static qb_status choose_sides(const finder *self, qb_arena *scratch, uint8_t *sides) {
    const qb_model *model = self->model;
    const qb_lists checks = model->checks;
    uint32_t(*flips)[2]; /* For each root, the errors with observables in each basis. */
    QB_TAKE(scratch, flips, model->num_detectors);
    for (uint32_t v = 0; v < model->num_variables; v++) {
        const uint32_t first = checks.items[checks.starts[v]];
        bool is_pure = true;
        for (uint32_t k = checks.starts[v]; k < checks.starts[v + 1]; k++)
            is_pure &= self->opposed[checks.items[k]] == self->opposed[first];
        flips[self->parents[first]][self->opposed[first]] +=
            is_pure && (qb_list_length(model->observables, v) || !model->num_observables);
    }
    for (uint32_t detector = 0; detector < model->num_detectors; detector++) {
        const uint32_t *counts = flips[self->parents[detector]];
        const bool is_idle = !qb_list_length(model->check_edges, detector);
        sides[detector] = !is_idle && self->opposed[detector] ^ (counts[0] <= counts[1]);
    }
    return QB_OK;
}

static qb_status find_bases(finder *self, qb_arena *scratch, qb_bases *bases) {
    const qb_model *model = self->model;
    QB_TAKE(scratch, self->edge_variables, model->num_edges);
    QB_TAKE(scratch, self->cut_starts, model->num_variables + 1);
    QB_TAKE(scratch, self->parents, model->num_detectors);
    QB_TAKE(scratch, self->opposed, model->num_detectors);
    for (uint32_t detector = 0; detector < model->num_detectors; detector++)
        self->parents[detector] = detector;
    QB_TRY(find_pieces(self, scratch, bases));
    /* Two errors of one basis can also lie side by side, so votes for opposite bases are safe to
     * follow only between clusters that have grown as far as they can. */
    QB_TRY(merge_clusters(self, false));
    QB_TRY(merge_clusters(self, true));
    return choose_sides(self, scratch, bases->sides);
}

qb_status qb_find_bases(const qb_model *model, qb_arena *arena, qb_bases *bases) {
    *bases = (qb_bases){0};
    QB_TAKE(arena, bases->sides, model->num_detectors);
    qb_arena scratch = {0};
    finder self = {model};
    const qb_status status = find_bases(&self, &scratch, bases);
    free(self.cuts.items);
    qb_arena_free(&scratch);
    return status;
}
