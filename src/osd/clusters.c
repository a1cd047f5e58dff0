#include "osd/clusters.h"

#include "base/progress.h"

#include <stdlib.h>

qb_status qb_clusters_init(qb_clusters *self, qb_arena *arena) {
    const qb_model *model = self->model;
    QB_TRY(qb_parities_init(&self->parities, model, arena));
    QB_TAKE(arena, self->members, model->num_detectors);
    QB_TAKE(arena, self->is_member, model->num_detectors);
    QB_TAKE(arena, self->detectors, model->num_detectors);
    QB_TAKE(arena, self->is_taken, model->num_variables);
    QB_TAKE(arena, self->taken, model->num_variables);
    return QB_OK;
}

void qb_clusters_free(qb_clusters *self) {
    qb_parities_free(&self->parities);
    free(self->pool.items);
    free(self->queue.items);
}

/* This runs before a shot and not after, so that it also clears up after a failure. */
static void clear(qb_clusters *self) {
    while (self->num_detectors)
        self->is_member[self->detectors[--self->num_detectors]] = false;
    while (self->num_taken)
        self->is_taken[self->taken[--self->num_taken]] = false;
    self->pool.count = self->queue.count = 0;
    qb_parities_clear(&self->parities);
}

/* Makes the detector a cluster by itself. */
static qb_status add_detector(qb_clusters *self, uint32_t detector, bool fired) {
    const qb_lists variables = self->variables_of;
    QB_TRY(qb_poll_at(self->num_detectors));
    QB_TRY(qb_parities_add_detector(&self->parities, detector, fired));
    QB_RESERVE(self->pool, (size_t)qb_list_length(variables, detector) + 1);
    qb_rank *ranks = self->pool.items + self->pool.count;
    uint32_t count = 0;
    for (uint32_t k = variables.starts[detector]; k < variables.starts[detector + 1]; k++) {
        ranks[count] = qb_rank_of(self->posteriors, self->precision, variables.items[k]);
        count += qb_clusters_may_take(self, variables.items[k]);
    }
    qb_heap_make(ranks, count);
    self->members[detector] = (qb_member){.best = count ? ranks[0] : 0,
                                          .ranks_at = (uint32_t)self->pool.count,
                                          .num_ranks = count,
                                          .child = QB_NO_LINK,
                                          .sibling = QB_NO_LINK,
                                          .root = detector,
                                          .next = detector,
                                          .top = count ? detector : QB_NO_LINK,
                                          .size = 1,
                                          .odd_parities = fired};
    self->pool.count += count;
    self->is_member[detector] = true;
    self->detectors[self->num_detectors++] = detector;
    return QB_OK;
}

static qb_status add_fired_detectors(qb_clusters *self, const uint8_t *events) {
    const size_t count = self->model->num_detectors;
    for (size_t byte = 0; byte < qb_bytes_for(count); byte++)
        for (unsigned bits = events[byte] ^ self->model->detector_offset[byte]; bits;
             bits &= bits - 1) {
            const size_t detector = 8 * byte + (size_t)__builtin_ctz(bits);
            if (detector < count)
                QB_TRY(add_detector(self, (uint32_t)detector, true));
        }
    self->num_fired = self->num_detectors;
    return QB_OK;
}

/* Merges two pairing heaps of members, and returns the top. */
static uint32_t meld(qb_member *members, uint32_t a, uint32_t b) {
    if (a == QB_NO_LINK || b == QB_NO_LINK)
        return a == QB_NO_LINK ? b : a;
    const uint32_t swap = (a ^ b) & -(uint32_t)(members[b].best < members[a].best);
    const uint32_t lower = a ^ swap, higher = b ^ swap;
    members[higher].sibling = members[lower].child;
    members[lower].child = higher;
    return lower;
}

/* Merges a list of siblings in pairs, and then the pairs from the last. Returns the top. */
static uint32_t meld_siblings(qb_member *members, uint32_t first) {
    uint32_t pairs = QB_NO_LINK, top = QB_NO_LINK;
    while (first != QB_NO_LINK) {
        const uint32_t second = members[first].sibling;
        const uint32_t rest = second == QB_NO_LINK ? QB_NO_LINK : members[second].sibling;
        const uint32_t pair = meld(members, first, second);
        members[pair].sibling = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs != QB_NO_LINK) {
        const uint32_t pair = pairs;
        pairs = members[pair].sibling;
        top = meld(members, top, pair);
    }
    return top;
}

/* Merges the clusters of two roots, and returns the root of the result. */
static uint32_t merge(qb_member *members, uint32_t a, uint32_t b) {
    if (a == b)
        return a;
    const uint32_t root = members[a].size < members[b].size ? b : a;
    qb_member *large = &members[root], *small = &members[a ^ b ^ root];
    for (qb_member *member = small; member->root != root; member = &members[member->next])
        member->root = root;
    const uint32_t next = large->next;
    large->next = small->next;
    small->next = next;
    large->top = meld(members, large->top, small->top);
    large->size += small->size;
    large->odd_parities += small->odd_parities;
    return root;
}

/* Brings to the cluster's top its likeliest variable that is not taken, if it has one. */
static bool find_next_variable(const qb_clusters *self, qb_member *cluster) {
    while (cluster->top != QB_NO_LINK) {
        const uint32_t detector = cluster->top;
        qb_member *member = &self->members[detector];
        if (!self->is_taken[qb_ranked_variable(member->best)])
            return true;
        qb_rank *ranks = self->pool.items + member->ranks_at;
        while (member->num_ranks && self->is_taken[qb_ranked_variable(ranks[0])])
            qb_heap_pop(ranks, member->num_ranks--);
        cluster->top = meld_siblings(self->members, member->child);
        member->best = ranks[0];
        member->child = QB_NO_LINK;
        if (member->num_ranks)
            cluster->top = meld(self->members, cluster->top, detector);
    }
    return false;
}

/* Queues an invalid cluster's next variable. If there is none, the shot has no solution. */
static qb_status enqueue(qb_clusters *self, uint32_t root, bool *solvable) {
    qb_member *cluster = &self->members[root];
    if (!cluster->odd_parities)
        return QB_OK;
    *solvable = find_next_variable(self, cluster);
    QB_RESERVE(self->queue, 1);
    if (*solvable)
        qb_heap_push(self->queue.items, self->queue.count++, self->members[cluster->top].best);
    return QB_OK;
}

static bool touches_invalid_cluster(const qb_clusters *self, uint32_t variable) {
    const qb_lists checks = self->model->checks;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++)
        if (self->is_member[checks.items[k]] &&
            self->members[self->members[checks.items[k]].root].odd_parities)
            return true;
    return false;
}

static qb_status take(qb_clusters *self, uint32_t variable, bool *solvable) {
    const qb_lists checks = self->model->checks;
    QB_TRY(qb_poll_at(self->num_taken));
    self->is_taken[variable] = true;
    self->taken[self->num_taken++] = variable;
    uint32_t root = QB_NO_LINK;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        if (!self->is_member[checks.items[k]])
            QB_TRY(add_detector(self, checks.items[k], false));
        const uint32_t other = self->members[checks.items[k]].root;
        root = root == QB_NO_LINK ? other : merge(self->members, root, other);
    }
    QB_TRY(qb_parities_offer(&self->parities, variable, &self->members[root].odd_parities));
    return enqueue(self, root, solvable);
}

qb_status qb_clusters_grow(qb_clusters *self, const uint8_t *events, bool *all_valid) {
    clear(self);
    QB_TRY(add_fired_detectors(self, events));
    *all_valid = true;
    for (size_t k = 0; *all_valid && k < self->num_fired; k++)
        QB_TRY(enqueue(self, self->detectors[k], all_valid));
    while (*all_valid && self->queue.count) {
        const qb_rank rank = qb_heap_pop(self->queue.items, self->queue.count--);
        const uint32_t variable = qb_ranked_variable(rank);
        if (!self->is_taken[variable] && touches_invalid_cluster(self, variable))
            QB_TRY(take(self, variable, all_valid));
    }
    return QB_OK;
}
