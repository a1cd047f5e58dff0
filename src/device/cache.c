#include "device/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CANNOT_WRITE "could not write to %s: %s; set QBATON_CACHE_DIR to another folder"

void qb_digest_add(qb_digest *digest, const void *data, size_t bytes) {
    const XXH128_hash_t chain[2] = {{digest->words[0], digest->words[1]},
                                    XXH3_128bits(data, bytes)};
    const XXH128_hash_t joined = XXH3_128bits(chain, sizeof chain);
    *digest = (qb_digest){{joined.low64, joined.high64}};
}

void qb_digest_add_text(qb_digest *digest, const char *text) {
    qb_digest_add(digest, text, strlen(text));
}

static const char *absolute_folder(const char *variable) {
    const char *folder = getenv(variable);
    return folder && folder[0] == '/' ? folder : NULL;
}

static qb_status find_path(const char *kind, qb_digest key, char path[PATH_MAX]) {
    const char *root = getenv("QBATON_CACHE_DIR"), *below = "";
    if (!root) {
        root = absolute_folder("XDG_CACHE_HOME");
        below = root ? "/qbaton" : "/.cache/qbaton";
        root = root ? root : absolute_folder("HOME");
    }
    QB_REQUIRE(root && *root, QB_ERROR_IO, "there is no cache: set QBATON_CACHE_DIR to a folder");
    const int length = snprintf(path, PATH_MAX, "%s%s/%s-%016" PRIx64 "%016" PRIx64, root, below,
                                kind, key.words[0], key.words[1]);
    QB_REQUIRE(length < PATH_MAX, QB_ERROR_IO, "the cache folder's path is too long");
    return QB_OK;
}

/* A file holds this seal and then the content. The seal is a hash of the key and the content, so a
 * damaged or misnamed file fails to match it. */
static qb_digest seal_of(qb_digest key, const void *content, size_t bytes) {
    qb_digest_add(&key, content, bytes);
    return key;
}

static qb_span read_entry(int file, qb_digest key, qb_arena *arena) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || facts.st_size <= (off_t)sizeof key || facts.st_size > INT_MAX)
        return (qb_span){0};
    const size_t bytes = (size_t)facts.st_size;
    char *whole = qb_arena_take(arena, bytes, 1);
    if (!whole || read(file, whole, bytes) != (ssize_t)bytes)
        return (qb_span){0};
    const qb_digest seal = seal_of(key, whole + sizeof seal, bytes - sizeof seal);
    return memcmp(whole, &seal, sizeof seal) == 0 ? (qb_span){whole + sizeof seal, whole + bytes}
                                                  : (qb_span){0};
}

qb_span qb_cache_load(const char *kind, qb_digest key, qb_arena *arena) {
    char path[PATH_MAX];
    const int file =
        find_path(kind, key, path) == QB_OK ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return (qb_span){0};
    const qb_span content = read_entry(file, key, arena);
    close(file);
    return content;
}

/* Makes the folders above a file. Only the user may use them, because the cache holds code that
 * will be run. Errors are ignored here, since making the file then fails and reports them. */
static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_entry(int descriptor, qb_digest key, const void *content, size_t bytes) {
    const qb_digest seal = seal_of(key, content, bytes);
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    const bool written = fwrite(&seal, sizeof seal, 1, file) && fwrite(content, bytes, 1, file);
    return fclose(file) == 0 && written;
}

qb_status qb_cache_store(const char *kind, qb_digest key, const void *content, size_t bytes) {
    char path[PATH_MAX], draft[PATH_MAX + 8];
    QB_TRY(find_path(kind, key, path));
    make_folders(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int file = mkstemp(draft);
    if (file >= 0 && write_entry(file, key, content, bytes) && rename(draft, path) == 0)
        return QB_OK;
    qb_set_error(CANNOT_WRITE, path, strerror(errno));
    if (file >= 0)
        unlink(draft);
    return QB_ERROR_IO;
}

qb_status qb_cache_require_writable(void) {
    char path[PATH_MAX];
    QB_TRY(find_path("", (qb_digest){0}, path));
    make_folders(path);
    *strrchr(path, '/') = 0;
    QB_REQUIRE(access(path, W_OK) == 0, QB_ERROR_IO, CANNOT_WRITE, path, strerror(errno));
    return QB_OK;
}
