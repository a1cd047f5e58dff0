#include "base/memory.h"

#include "base/bits.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

struct qb_arena_block {
    struct qb_arena_block *older;
};

static void *out_of_memory(size_t count, size_t item_bytes) {
    qb_set_error("out of memory: could not allocate %zu items of %zu bytes", count, item_bytes);
    return NULL;
}

void *qb_arena_take(qb_arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2)
        return out_of_memory(count, item_bytes);
    struct qb_arena_block *block = calloc(1, bytes + CACHE_LINE);
    if (!block)
        return out_of_memory(count, item_bytes);
    block->older = arena->newest;
    arena->newest = block;
    /* The items start at the first cache line's boundary after the block's start. calloc aligns to
     * at least a pointer, so the gap before them always has room for `older`. */
    return (char *)block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
}

struct qb_arena_cleanup {
    struct qb_arena_cleanup *older;
    void (*run)(void *object);
    void *object;
};

qb_status qb_arena_defer(qb_arena *arena, void (*cleanup)(void *object), void *object) {
    struct qb_arena_cleanup *entry;
    QB_TAKE(arena, entry, 1);
    *entry = (struct qb_arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return QB_OK;
}

static void free_nested(void *child) {
    qb_arena_free(child);
}

qb_status qb_arena_nest(qb_arena *parent, qb_arena **child) {
    qb_arena *made;
    QB_TAKE(parent, made, 1);
    QB_TRY(qb_arena_defer(parent, free_nested, made));
    *child = made;
    return QB_OK;
}

void qb_arena_free(qb_arena *arena) {
    for (; arena->cleanups; arena->cleanups = arena->cleanups->older)
        arena->cleanups->run(arena->cleanups->object);
    struct qb_arena_block *block = arena->newest;
    arena->newest = NULL;
    while (block) {
        struct qb_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void *qb_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    const size_t count = qb_max(qb_max(needed, 16), *capacity + *capacity / 2);
    size_t bytes;
    void *grown = __builtin_mul_overflow(count, item_bytes, &bytes) ? NULL : realloc(items, bytes);
    if (!grown)
        return out_of_memory(count, item_bytes);
    *capacity = count;
    return grown;
}
