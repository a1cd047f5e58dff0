/* Lists of indices, stored end to end like the rows of a compressed sparse matrix. */
#ifndef QB_MODEL_LISTS_H
#define QB_MODEL_LISTS_H

#include "base/bits.h"
#include "base/memory.h"

/* List i holds items[k] for starts[i] <= k < starts[i + 1], in ascending order. */
typedef struct qb_lists {
    uint32_t *starts, *items;
} qb_lists;

static inline uint32_t qb_list_length(qb_lists lists, size_t index) {
    return lists.starts[index + 1] - lists.starts[index];
}

/* Flips each of the packed `bits` whose position is in list `index`. */
static inline void qb_flip_listed(qb_lists lists, size_t index, uint8_t *bits) {
    for (uint32_t k = lists.starts[index]; k < lists.starts[index + 1]; k++)
        qb_flip_bit(bits, lists.items[k]);
}

/* Fills `order` with the indices from `first` to `first + count - 1`, sorted so that longer lists
 * come first. Lists of equal length keep their order. */
qb_status qb_sort_by_length(qb_lists lists, size_t first, size_t count, uint32_t *order);

/* Inverts a map: list `key` of the result holds every index below `count` for which keys[index] is
 * `key`. All keys must be below `num_keys`. */
qb_status qb_list_by_key(const uint32_t *keys, size_t count, size_t num_keys, qb_arena *arena,
                         qb_lists *lists);

/* Makes an array of the indices of `count` lists, sorted by each list's first item. No list may be
 * empty, and all items must be below `num_items`. */
qb_status qb_sort_by_first_item(qb_lists lists, size_t count, size_t num_items, qb_arena *arena,
                                uint32_t **order);

/* The length of the longest of `count` lists, or 0 if there are none. */
size_t qb_longest_list(qb_lists lists, size_t count);

/* Makes an array that tells for each entry of `items` which of `count` lists it is in. */
qb_status qb_list_owners(qb_lists lists, size_t count, qb_arena *arena, uint32_t **owners);

#endif
