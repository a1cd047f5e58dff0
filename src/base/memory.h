/* Allocation: arenas for arrays that die together, and arrays that grow. */
#ifndef QB_BASE_MEMORY_H
#define QB_BASE_MEMORY_H

#include "base/error.h"

/* Starts as {0}. */
typedef struct qb_arena {
    struct qb_arena_block *newest;
    struct qb_arena_cleanup *cleanups;
} qb_arena;

/* Zeroed memory on a cache line's boundary, or NULL with the error set. A count of 0 is fine. */
void *qb_arena_take(qb_arena *arena, size_t count, size_t item_bytes);

/* The arena may lie inside one of its own blocks. */
void qb_arena_free(qb_arena *arena);

/* Has qb_arena_free call `cleanup` on `object`. Cleanups run from the newest to the oldest, before
 * any memory is freed. Defer one before acquiring what it releases, so that no failure leaks. */
qb_status qb_arena_defer(qb_arena *arena, void (*cleanup)(void *object), void *object);

/* Makes an arena that can be freed early, and is otherwise freed with its parent. */
qb_status qb_arena_nest(qb_arena *parent, qb_arena **child);

#define QB_TAKE(arena, pointer, count)                                                             \
    do {                                                                                           \
        (pointer) = qb_arena_take(arena, count, sizeof *(pointer));                                \
        if (!(pointer))                                                                            \
            return QB_ERROR_MEMORY;                                                                \
    } while (0)

/* Allocates a zeroed struct inside its own member `arena`, so that freeing that frees it all. */
#define QB_NEW(pointer)                                                                            \
    do {                                                                                           \
        qb_arena own_ = {0};                                                                       \
        QB_TAKE(&own_, pointer, 1);                                                                \
        (pointer)->arena = own_;                                                                   \
    } while (0)

/* A growing array. Starts as {0}; free() its items. */
#define QB_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Returns the moved items, or NULL with the error set and the old items untouched. */
void *qb_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

#define QB_RESERVE(vector, more)                                                                   \
    do {                                                                                           \
        if (!(vector).items || (vector).count + (more) > (vector).capacity) {                      \
            void *grown_ = qb_grow((vector).items, &(vector).capacity, (vector).count + (more),    \
                                   sizeof *(vector).items);                                        \
            if (!grown_)                                                                           \
                return QB_ERROR_MEMORY;                                                            \
            (vector).items = grown_;                                                               \
        }                                                                                          \
    } while (0)

#define QB_PUSH(vector, ...)                                                                       \
    do {                                                                                           \
        QB_RESERVE(vector, 1);                                                                     \
        (vector).items[(vector).count] = (__VA_ARGS__);                                            \
        (vector).count++;                                                                          \
    } while (0)

#endif
