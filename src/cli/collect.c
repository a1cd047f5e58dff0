/* collect needs stim and sinter, so the Python package's script runs it. */
#include "cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "qbaton-collect"

qb_status run_collect(char **words) {
    char beside[4096];
    const char *slash = strrchr(words[0], '/');
    if (slash) {
        snprintf(beside, sizeof beside, "%.*s/" SCRIPT, (int)(slash - words[0]), words[0]);
        words[1] = beside;
        execv(beside, words + 1);
    }
    words[1] = SCRIPT;
    execvp(SCRIPT, words + 1);
    return QB_FAIL(QB_ERROR_UNAVAILABLE,
                   "collect could not run " SCRIPT " (%s), which comes with the Python package: "
                   "pip install '.[sinter]' in qbaton's folder",
                   strerror(errno));
}
