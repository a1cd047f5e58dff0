#include "osd/parities.h"

#include "base/progress.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8, WORK_WORTH_A_POLL = 1 << 14 };

qb_status qb_parities_init(qb_parities *self, const qb_model *model, qb_arena *arena) {
    self->model = model;
    QB_TAKE(arena, self->parities_of, model->num_detectors);
    QB_TAKE(arena, self->detectors_of, model->num_detectors);
    QB_TAKE(arena, self->is_odd, model->num_detectors);
    QB_TAKE(arena, self->marks, model->num_detectors);
    QB_TAKE(arena, self->steps, model->num_detectors);
    QB_TAKE(arena, self->targets, model->num_detectors);
    return QB_OK;
}

void qb_parities_free(qb_parities *self) {
    free(self->pool.items);
    free(self->column.items);
}

qb_status qb_parities_add_detector(qb_parities *self, uint32_t detector, bool fired) {
    QB_RESERVE(self->pool, (size_t)2 * FIRST_CAPACITY);
    qb_xor_set *sets[] = {&self->parities_of[detector], &self->detectors_of[detector]};
    for (size_t k = 0; k < 2; k++) {
        *sets[k] = (qb_xor_set){self->pool.count, 1, FIRST_CAPACITY, true};
        self->pool.items[self->pool.count] = detector;
        self->pool.count += FIRST_CAPACITY;
    }
    self->is_odd[detector] = fired;
    self->targets[detector] = 0;
    return QB_OK;
}

/* Keeps once each number that is listed an odd number of times, and returns how many those are. */
static uint32_t cancel_pairs(uint8_t *restrict marks, uint32_t *restrict items, size_t count) {
    uint32_t kept = 0;
    for (size_t k = 0; k < count; k++)
        marks[items[k]] ^= 1;
    for (size_t k = 0; k < count; k++) {
        const uint32_t item = items[k];
        items[kept] = item;
        kept += marks[item];
        marks[item] = 0;
    }
    return kept;
}

static void settle(const qb_parities *self, qb_xor_set *set) {
    if (!set->is_settled)
        set->count = cancel_pairs(self->marks, self->pool.items + set->at, set->count);
    set->is_settled = true;
}

/* A set that is still nearly full once settled moves, or else it would be settled at every turn. */
static qb_status make_room(qb_parities *self, qb_xor_set *set, size_t more) {
    settle(self, set);
    const size_t needed = set->count + more;
    if (3 * needed <= (size_t)2 * set->capacity)
        return QB_OK;
    QB_RESERVE(self->pool, 3 * needed);
    uint32_t *pool = self->pool.items;
    memcpy(pool + self->pool.count, pool + set->at, set->count * sizeof *pool);
    set->at = self->pool.count;
    set->capacity = (uint32_t)(3 * needed) & INT32_MAX;
    self->pool.count += 3 * needed;
    return QB_OK;
}

/* Lengthens the set by `more` places, which start at the pool's index `*at`. */
static inline qb_status extend(qb_parities *self, qb_xor_set *set, uint32_t more, size_t *at) {
    if (set->count + more > set->capacity)
        QB_TRY(make_room(self, set, more));
    *at = set->at + set->count;
    set->count += more;
    set->is_settled = false;
    return QB_OK;
}

static inline void copy(uint32_t *to, const uint32_t *from, size_t count) {
    if (count == 1)
        *to = *from;
    else
        memcpy(to, from, count * sizeof *to);
}

/* Lists in `column` the parities that the variable is odd on. */
static qb_status find_odd_parities(qb_parities *self, uint32_t variable) {
    const qb_lists checks = self->model->checks;
    self->column.count = 0;
    for (uint32_t k = checks.starts[variable]; k < checks.starts[variable + 1]; k++) {
        qb_xor_set *set = &self->parities_of[checks.items[k]];
        settle(self, set);
        QB_RESERVE(self->column, set->count);
        copy(self->column.items + self->column.count, self->pool.items + set->at, set->count);
        self->column.count += set->count;
    }
    self->column.count = cancel_pairs(self->marks, self->column.items, self->column.count);
    return QB_OK;
}

qb_status qb_parities_offer(qb_parities *self, uint32_t variable, uint32_t *odd_parities) {
    QB_TRY(find_odd_parities(self, variable));
    const uint32_t *column = self->column.items, count = (uint32_t)self->column.count;
    if (!count)
        return QB_OK;
    /* The choice of pivot changes no answer, and the smallest parity is the least work. */
    uint32_t pivot = column[0];
    for (size_t k = 1; k < count; k++)
        if (self->detectors_of[column[k]].count < self->detectors_of[pivot].count)
            pivot = column[k];
    settle(self, &self->detectors_of[pivot]);
    const qb_xor_set retired = self->detectors_of[pivot];
    if ((size_t)retired.count * count >= WORK_WORTH_A_POLL)
        QB_TRY(qb_poll());
    size_t at;
    for (size_t k = 0; k < retired.count; k++) {
        QB_TRY(extend(self, &self->parities_of[self->pool.items[retired.at + k]], count, &at));
        copy(self->pool.items + at, column, count);
    }
    const bool is_odd = self->is_odd[pivot];
    for (size_t k = 0; k < count; k++) {
        *odd_parities -= self->is_odd[column[k]];
        self->is_odd[column[k]] ^= is_odd;
        *odd_parities += self->is_odd[column[k]];
        if (column[k] == pivot)
            continue;
        QB_TRY(extend(self, &self->detectors_of[column[k]], retired.count, &at));
        copy(self->pool.items + at, self->pool.items + retired.at, retired.count);
    }
    self->steps[self->rank++] = (qb_step){variable, pivot};
    return QB_OK;
}
