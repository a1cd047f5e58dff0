/* Allocation: arenas, whose arrays are all freed together, and arrays that grow. */
#ifndef QB_BASE_MEMORY_H
#define QB_BASE_MEMORY_H

#include "base/error.h"

/* An arena owns all the memory that is taken from it. It starts as {0}. */
typedef struct qb_arena {
    struct qb_arena_block *newest;
    struct qb_arena_cleanup *cleanups;
} qb_arena;

/* Returns zeroed memory that starts on a cache line's boundary, or NULL with the error set. A count
 * of 0 is allowed. */
void *qb_arena_take(qb_arena *arena, size_t count, size_t item_bytes);

/* Runs the arena's cleanups and frees all its memory. The qb_arena itself may lie in that memory,
 * as it does after QB_NEW. */
void qb_arena_free(qb_arena *arena);

/* Has qb_arena_free call `cleanup` on `object`. Cleanups run from the newest to the oldest, before
 * any memory is freed. Defer one before acquiring what it releases, so that no failure leaks. */
qb_status qb_arena_defer(qb_arena *arena, void (*cleanup)(void *object), void *object);

/* Makes an arena that can be freed early, and is otherwise freed with its parent. */
qb_status qb_arena_nest(qb_arena *parent, qb_arena **child);

/* Points `pointer` at `count` zeroed items, or returns QB_ERROR_MEMORY from the calling
 * function. */
#define QB_TAKE(arena, pointer, count)                                                             \
    do {                                                                                           \
        (pointer) = qb_arena_take(arena, count, sizeof *(pointer));                                \
        if (!(pointer))                                                                            \
            return QB_ERROR_MEMORY;                                                                \
    } while (0)

/* Allocates a zeroed struct from a new arena, and stores that arena in the struct's member `arena`.
 * Freeing that member then frees the struct too. */
#define QB_NEW(pointer)                                                                            \
    do {                                                                                           \
        qb_arena own_ = {0};                                                                       \
        QB_TAKE(&own_, pointer, 1);                                                                \
        (pointer)->arena = own_;                                                                   \
    } while (0)

/* An array that grows, and belongs to no arena. It starts as {0}, and its owner must free()
 * `items`. */
#define QB_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Reallocates `items` to hold at least `needed`, and returns their new address. On failure it
 * returns NULL with the error set, and leaves the old items as they were. */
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
