/* The collect command needs stim and sinter, so this program hands it to a script that the Python
 * package installs. The script is sought in this program's folder first, and then on the PATH. */
#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "qbaton-collect"

qb_status run_collect(char **words) {
    char neighbour[4096];
    const char *slash = strrchr(words[0], '/');
    if (slash) {
        snprintf(neighbour, sizeof neighbour, "%.*s/" SCRIPT, (int)(slash - words[0]), words[0]);
        words[1] = neighbour;
        execv(neighbour, words + 1);
    }
    words[1] = SCRIPT;
    execvp(SCRIPT, words + 1);
    return QB_FAIL(QB_ERROR_UNAVAILABLE,
                   "collect could not run " SCRIPT " (%s), which comes with the Python package: "
                   "pip install '.[sinter]' in qbaton's folder",
                   strerror(errno));
}
