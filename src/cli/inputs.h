/* Opens input files, and loads those that are read whole: the model and the explicit gammas. */
#ifndef QB_CLI_INPUTS_H
#define QB_CLI_INPUTS_H

#include "base/error.h"
#include "cli/arguments.h"

#include <stdio.h>

/* Returns the status unchanged. If it is a failure, the file's name is put before its message. */
static inline qb_status with_file_name(const char *name, qb_status status) {
    return status == QB_OK ? QB_OK : QB_FAIL(status, "%s: %s", name, qb_last_error());
}

qb_status open_input(const char *path, FILE **file);
qb_status load_model(const char *path, qb_model **model);

/* Sets the options that are tables. The file of each has a row on each line, as numbers separated
 * by commas or spacing. A '#' starts a comment. */
qb_status load_tables(const arguments *given);

#endif
