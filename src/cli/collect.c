/* The collect command needs stim and sinter, so this program hands it to a script that the Python
 * package installs. The script is sought in this program's folder first, and then on the PATH. */
#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "qbaton-collect"

qb_status run_collect(char **argv) {
    char neighbour[4096];
    const char *slash = strrchr(argv[0], '/');
    if (slash) {
        snprintf(neighbour, sizeof neighbour, "%.*s/" SCRIPT, (int)(slash - argv[0]), argv[0]);
        argv[1] = neighbour;
        execv(neighbour, argv + 1);
    }
    argv[1] = SCRIPT;
    execvp(SCRIPT, argv + 1);
    return QB_FAIL(QB_ERROR_UNAVAILABLE,
                   "collect could not run " SCRIPT " (%s), which comes with the Python package: "
                   "pip install '.[sinter]' in qbaton's folder",
                   strerror(errno));
}
