/* Output files. Each is written under a temporary name, and replaces the file that the user named
 * only when the whole run has succeeded. */
#ifndef QB_CLI_OUTPUT_H
#define QB_CLI_OUTPUT_H

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* The program's outputs (--out, --converged_out and --gap_out), and how many there are. */
enum { MAIN_OUTPUT, CONVERGED_OUTPUT, GAP_OUTPUT, NUM_OUTPUTS };

typedef struct output {
    FILE *file;
    const char *name;
    /* The file to replace, and the one written meanwhile. Both are empty for an output that is
     * written directly. */
    char target[PATH_MAX], temporary[PATH_MAX + 16];
} output;

/* A NULL path means standard output. Standard output, pipes and devices are written
 * directly, because they cannot be replaced. */
qb_status open_output(output *out, const char *path);

/* Whether publish_output would replace the file at `path`. A NULL path means standard input. */
bool would_replace(const output *out, const char *path);

/* close_output fails unless everything was written, and publish_output then renames the temporary
 * file to its target. They are separate so that no file is replaced until all have been written.
 * Both do nothing to an output that was never opened. */
qb_status close_output(output *out);
qb_status publish_output(output *out);

/* Closes the output and removes its temporary file. After publish_output it does nothing. */
void discard_output(output *out);

#endif
