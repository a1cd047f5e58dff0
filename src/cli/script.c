/* Some commands are written in Python, so this program hands each to a script that the Python
 * package installs. It is sought in this program's folder, and then on the PATH. */
#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool is_script_command(const char *word) {
    return strcmp(word, "collect") == 0 || strcmp(word, "estimate") == 0 ||
           strcmp(word, "fit") == 0 || strcmp(word, "selftest") == 0;
}

qb_status run_script(char **argv) {
    char script[32], neighbour[4096];
    char *name = argv[1];
    snprintf(script, sizeof script, "qbaton-%s", name);
    const char *slash = strrchr(argv[0], '/');
    if (slash) {
        snprintf(neighbour, sizeof neighbour, "%.*s/%s", (int)(slash - argv[0]), argv[0], script);
        argv[1] = neighbour;
        execv(neighbour, argv + 1);
    }
    argv[1] = script;
    execvp(script, argv + 1);
    argv[1] = name;
    return QB_FAIL(QB_ERROR_UNAVAILABLE,
                   "%s could not run %s (%s), which comes with the Python package: "
                   "pip install '.[sinter]' in qbaton's folder",
                   name, script, strerror(errno));
}
