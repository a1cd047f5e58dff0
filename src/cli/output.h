/* An output that replaces its file only when the whole run has succeeded. */
#ifndef QB_CLI_OUTPUT_H
#define QB_CLI_OUTPUT_H

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* All that the program can have. */
enum { MAIN, CONVERGED, GAP, OUTPUTS };

typedef struct output {
    FILE *file;
    const char *name;
    char target[PATH_MAX], temporary[PATH_MAX + 16]; /* Empty if it is written directly. */
} output;

/* A NULL path is standard output. Pipes and devices are written directly. */
qb_status open_output(output *out, const char *path);

/* Whether publishing would replace this file. A NULL path is standard input. */
bool would_replace(const output *out, const char *path);

/* Makes sure that all is written, then puts it in place. Both accept an unopened output. */
qb_status close_output(output *out);
qb_status publish_output(output *out);

/* Does nothing after publish_output. */
void discard_output(output *out);

#endif
