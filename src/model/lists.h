/* Lists of indices, stored end to end. */
#ifndef QB_MODEL_LISTS_H
#define QB_MODEL_LISTS_H

#include "base/bits.h"
#include "base/memory.h"

/* List i is items[starts[i]] up to items[starts[i + 1]], ascending. */
typedef struct qb_lists {
    uint32_t *starts, *items;
} qb_lists;

static inline uint32_t qb_list_length(qb_lists lists, size_t index) {
    return lists.starts[index + 1] - lists.starts[index];
}

/* Flips the packed bits that a list names. */
static inline void qb_flip_listed(qb_lists lists, size_t index, uint8_t *bits) {
    for (uint32_t k = lists.starts[index]; k < lists.starts[index + 1]; k++)
        qb_flip_bit(bits, lists.items[k]);
}

/* Fills `order` with the indices of `count` lists from `first`: the longest first, ties in order.
 */
qb_status qb_sort_by_length(qb_lists lists, size_t first, size_t count, uint32_t *order);

/* Makes a list per key, of the indices that have it. */
qb_status qb_list_by_key(const uint32_t *keys, size_t count, size_t num_keys, qb_arena *arena,
                         qb_lists *lists);

#endif
