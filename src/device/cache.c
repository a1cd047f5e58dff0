#include "device/cache.h"

#include "base/bits.h"

#include <dirent.h>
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

/* An entry counts as whole blocks, so that the limit also bounds the number of tiny entries. */
enum { BYTES_PER_KIND = 256 << 20, BLOCK_BYTES = 4096, WORD_DIGITS = 16 };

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

static qb_span load_file(const char *path, qb_digest key, qb_arena *arena) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return (qb_span){0};
    const qb_span content = read_entry(file, key, arena);
    close(file);
    return content;
}

qb_span qb_cache_load(const char *kind, qb_digest key, qb_arena *arena) {
    char path[PATH_MAX];
    if (find_path(kind, key, path) != QB_OK)
        return (qb_span){0};
    const qb_span content = load_file(path, key, arena);
    /* The modification time records the last use, because many file systems keep no access time. */
    if (content.at)
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    return content;
}

typedef struct listed_entry {
    qb_digest key;
    time_t last_use;
    off_t blocks;
} listed_entry;

typedef QB_VECTOR(listed_entry) listing;

static bool parse_name(const char *name, const char *kind, qb_digest *key) {
    const size_t length = strlen(kind), digits = QB_COUNT_OF(key->words) * WORD_DIGITS;
    if (strncmp(name, kind, length) != 0 || name[length] != '-')
        return false;
    name += length + 1;
    if (strspn(name, "0123456789abcdef") != digits || name[digits])
        return false;
    char first_word[WORD_DIGITS + 1] = {0};
    memcpy(first_word, name, WORD_DIGITS);
    *key = (qb_digest){{strtoull(first_word, NULL, 16), strtoull(name + WORD_DIGITS, NULL, 16)}};
    return true;
}

static qb_status list_entries(DIR *folder, const char *kind, listing *entries) {
    for (const struct dirent *file; (file = readdir(folder));) {
        qb_digest key;
        struct stat facts;
        if (parse_name(file->d_name, kind, &key) &&
            fstatat(dirfd(folder), file->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(facts.st_mode))
            QB_PUSH(*entries, (listed_entry){key, facts.st_mtime,
                                             (facts.st_size + BLOCK_BYTES - 1) / BLOCK_BYTES});
    }
    return QB_OK;
}

/* Keys break ties, so that processes which evict at the same time choose the same entries. */
static int by_latest_use(const void *left, const void *right) {
    const listed_entry *a = left, *b = right;
    if (a->last_use != b->last_use)
        return a->last_use > b->last_use ? -1 : 1;
    return memcmp(&a->key, &b->key, sizeof a->key);
}

/* The folder may be one that the user keeps other files in. Only a matching seal proves that a file
 * is an entry, so only a file that loads is deleted. */
static void evict(const char *kind, qb_digest key) {
    char path[PATH_MAX];
    qb_arena arena = {0};
    if (find_path(kind, key, path) == QB_OK && load_file(path, key, &arena).at)
        unlink(path);
    qb_arena_free(&arena);
}

/* Keeps the most recently used entries of a kind that fit its limit. This needs no lock: a process
 * that has opened an entry can still read it, and one that finds it gone makes it again. */
static void enforce_limit(const char *folder_path, const char *kind) {
    DIR *folder = opendir(folder_path);
    if (!folder)
        return;
    listing entries = {0};
    if (list_entries(folder, kind, &entries) == QB_OK && entries.count) {
        qsort(entries.items, entries.count, sizeof *entries.items, by_latest_use);
        off_t room = BYTES_PER_KIND / BLOCK_BYTES;
        for (size_t k = 0; k < entries.count; k++)
            if (entries.items[k].blocks <= room)
                room -= entries.items[k].blocks;
            else
                evict(kind, entries.items[k].key);
    }
    free(entries.items);
    closedir(folder);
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
    if (file >= 0 && write_entry(file, key, content, bytes) && rename(draft, path) == 0) {
        *strrchr(path, '/') = 0;
        enforce_limit(path, kind);
        return QB_OK;
    }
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
