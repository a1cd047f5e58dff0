/* The files that are read whole. */
#ifndef QB_CLI_INPUTS_H
#define QB_CLI_INPUTS_H

#include "base/error.h"

#include <stdio.h>

/* Puts the file's name before the message of a failed status. */
static inline qb_status in_file(const char *name, qb_status status) {
    return status == QB_OK ? QB_OK : QB_FAIL(status, "%s: %s", name, qb_last_error());
}

qb_status open_input(const char *path, FILE **file);
qb_status load_model(const char *path, qb_model **model);

/* Numbers separated by commas or spacing, a row per line. '#' starts a comment. */
qb_status load_explicit_gammas(const char *path, qb_options *options);

#endif
