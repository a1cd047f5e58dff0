/* A cache on disk for what is slow to make. An entry that is missing, damaged or unreadable is
 * simply made again, so any of it may be deleted at any time. */
#ifndef QB_DEVICE_CACHE_H
#define QB_DEVICE_CACHE_H

#include "base/text.h"

/* A hash of everything that an entry depends on, which serves as the entry's key. It starts as {0}.
 * The hash is not cryptographic, so it guards against accidents only. */
typedef struct qb_digest {
    uint64_t words[2];
} qb_digest;

void qb_digest_add(qb_digest *digest, const void *data, size_t bytes);
void qb_digest_add_text(qb_digest *digest, const char *text);

/* Returns an entry's content, or an empty span if the entry is missing or damaged. `kind` is the
 * start of the file's name. */
qb_span qb_cache_load(const char *kind, qb_digest key, qb_arena *arena);

/* Stores an entry atomically, so that readers and other writers see all of it or none of it.
 * Then deletes the least recently used entries of its kind, if they take over 256 MiB. Each kind
 * has a limit of its own, so that kernels never push out tuned shapes. */
qb_status qb_cache_store(const char *kind, qb_digest key, const void *content, size_t bytes);

qb_status qb_cache_require_writable(void);

#endif
