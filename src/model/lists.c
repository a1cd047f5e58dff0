#include "model/lists.h"

#include "base/bits.h"
#include "base/progress.h"

size_t qb_longest_list(qb_lists lists, size_t count) {
    size_t longest = 0;
    for (size_t k = 0; k < count; k++)
        longest = qb_max(longest, qb_list_length(lists, k));
    return longest;
}

/* A counting sort, in which a list's rank is how much shorter it is than the longest. */
qb_status qb_sort_by_length(qb_lists lists, size_t first, size_t count, uint32_t *order) {
    const size_t longest = qb_longest_list((qb_lists){lists.starts + first}, count);
    qb_arena scratch = {0};
    uint32_t *next;
    QB_TAKE(&scratch, next, longest + 2);
    for (size_t k = first; k < first + count; k++)
        next[longest - qb_list_length(lists, k) + 1]++;
    for (size_t rank = 0; rank <= longest; rank++)
        next[rank + 1] += next[rank];
    for (size_t k = first; k < first + count; k++)
        order[next[longest - qb_list_length(lists, k)]++] = (uint32_t)k;
    qb_arena_free(&scratch);
    return QB_OK;
}

/* A counting sort. Each list is filled from its end, which moves its entry in `starts` from the
 * list's end to its start. */
qb_status qb_list_by_key(const uint32_t *keys, size_t count, size_t num_keys, qb_arena *arena,
                         qb_lists *lists) {
    QB_TAKE(arena, lists->starts, num_keys + 1);
    QB_TAKE(arena, lists->items, count);
    for (size_t index = 0; index < count; index++) {
        QB_TRY(qb_poll_at(index));
        lists->starts[keys[index]]++;
    }
    for (size_t key = 0; key < num_keys; key++)
        lists->starts[key + 1] += lists->starts[key];
    for (size_t index = count; index-- > 0;) {
        QB_TRY(qb_poll_at(index));
        lists->items[--lists->starts[keys[index]]] = (uint32_t)index;
    }
    return QB_OK;
}

qb_status qb_sort_by_first_item(qb_lists lists, size_t count, size_t num_items, qb_arena *arena,
                                uint32_t **order) {
    uint32_t *firsts;
    qb_lists sorted;
    QB_TAKE(arena, firsts, count);
    for (size_t k = 0; k < count; k++)
        firsts[k] = lists.items[lists.starts[k]];
    QB_TRY(qb_list_by_key(firsts, count, num_items, arena, &sorted));
    *order = sorted.items;
    return QB_OK;
}

qb_status qb_list_owners(qb_lists lists, size_t count, qb_arena *arena, uint32_t **owners) {
    QB_TAKE(arena, *owners, lists.starts[count]);
    for (uint32_t list = 0; list < count; list++)
        for (size_t k = lists.starts[list]; k < lists.starts[list + 1]; k++)
            (*owners)[k] = list;
    return QB_OK;
}
