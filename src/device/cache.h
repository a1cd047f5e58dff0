/* A cache on disk for what is slow to make. An entry that is missing, damaged or unreadable is
 * simply made again, so any of it may be deleted at any time. */
#ifndef QB_DEVICE_CACHE_H
#define QB_DEVICE_CACHE_H

#include "base/text.h"

/* A hash of all that an entry depends on. Starts as {0}. It guards against accidents only. */
typedef struct qb_digest {
    uint64_t words[2];
} qb_digest;

void qb_digest_add(qb_digest *digest, const void *data, size_t bytes);
void qb_digest_add_text(qb_digest *digest, const char *text);

/* `kind` starts the file's name. The content is empty if there is no sound entry. */
qb_span qb_cache_load(const char *kind, qb_digest key, qb_arena *arena);

/* Readers and other writers see the whole entry or none of it. */
qb_status qb_cache_store(const char *kind, qb_digest key, const void *content, size_t bytes);

qb_status qb_cache_require_writable(void);

#endif
