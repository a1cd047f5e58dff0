#include "cli/output.h"

#include "base/bits.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REQUIRE_SYSTEM(condition, action)                                                          \
    QB_REQUIRE(condition, QB_ERROR_IO, "%s: could not " action ": %s", out->name, strerror(errno))

/* The temporary files that the signal handler must remove before the program dies. */
static const char *volatile temporaries[NUM_OUTPUTS];

static void remove_temporaries(int signal_number) {
    for (size_t k = 0; k < QB_COUNT_OF(temporaries); k++)
        if (temporaries[k])
            unlink(temporaries[k]);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_on_signals(const char *path) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    size_t slot = 0;
    while (temporaries[slot])
        slot++;
    temporaries[slot] = path;
    /* A signal that was being ignored, as under nohup, stays ignored. */
    for (size_t k = 0; k < QB_COUNT_OF(SIGNALS); k++)
        if (signal(SIGNALS[k], remove_temporaries) == SIG_IGN)
            signal(SIGNALS[k], SIG_IGN);
}

static void forget_temporary(output *out) {
    for (size_t k = 0; k < QB_COUNT_OF(temporaries); k++)
        if (temporaries[k] == out->temporary)
            temporaries[k] = NULL;
    out->temporary[0] = 0;
}

/* The permissions that fopen would give a new file. The umask can only be read by setting it. */
static mode_t new_file_mode(void) {
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static qb_status open_temporary(output *out, mode_t mode) {
    snprintf(out->temporary, sizeof out->temporary, "%s.part-XXXXXX", out->target);
    const int descriptor = mkstemp(out->temporary);
    if (descriptor < 0)
        out->temporary[0] = 0;
    REQUIRE_SYSTEM(descriptor >= 0, "create a file in its folder");
    remove_on_signals(out->temporary);
    fchmod(descriptor, mode);
    REQUIRE_SYSTEM(out->file = fdopen(descriptor, "wb"), "open");
    return QB_OK;
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(int descriptor, const struct stat *file) {
    struct stat stream;
    return fstat(descriptor, &stream) == 0 && is_same_file(&stream, file);
}

/* Sets the target for a file that does not exist yet. Its folder's path is made canonical, so that
 * two spellings of the same file compare equal. */
static qb_status resolve_new_file(output *out, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    REQUIRE_SYSTEM(realpath(folder, out->target), "find its folder");
    const size_t length = strlen(out->target), room = sizeof out->target - length;
    errno = ENAMETOOLONG;
    REQUIRE_SYSTEM((size_t)snprintf(out->target + length, room, "/%s", name) < room, "open");
    return QB_OK;
}

qb_status open_output(output *out, const char *path) {
    struct stat existing;
    const bool exists = path && stat(path, &existing) == 0;
    out->name = path ? path : "standard output";
    if (!path || (exists && is_open_as(STDOUT_FILENO, &existing))) {
        out->file = stdout;
        return QB_OK;
    }
    if (!exists && lstat(path, &existing) != 0) {
        QB_TRY(resolve_new_file(out, path));
        return open_temporary(out, new_file_mode());
    }
    /* Besides pipes and devices, a dangling link and the file behind standard error are written
     * directly. */
    if (!S_ISREG(existing.st_mode) || is_open_as(STDERR_FILENO, &existing)) {
        REQUIRE_SYSTEM(out->file = fopen(path, "ab"), "open");
        return QB_OK;
    }
    REQUIRE_SYSTEM(access(path, W_OK) == 0 && realpath(path, out->target), "open");
    return open_temporary(out, existing.st_mode & 0777);
}

bool would_replace(const output *out, const char *path) {
    struct stat target, other;
    if (!out->target[0] || stat(out->target, &target) != 0)
        return false;
    return path ? stat(path, &other) == 0 && is_same_file(&target, &other)
                : is_open_as(STDIN_FILENO, &target);
}

qb_status close_output(output *out) {
    FILE *file = out->file;
    out->file = NULL;
    REQUIRE_SYSTEM(!file || (file == stdout ? fflush(file) : fclose(file)) == 0, "write");
    return QB_OK;
}

qb_status publish_output(output *out) {
    REQUIRE_SYSTEM(!out->temporary[0] || rename(out->temporary, out->target) == 0, "replace");
    forget_temporary(out);
    return QB_OK;
}

void discard_output(output *out) {
    if (out->file && out->file != stdout)
        fclose(out->file);
    if (out->temporary[0])
        unlink(out->temporary);
    forget_temporary(out);
}
