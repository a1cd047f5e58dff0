#ifndef QB_CLI_COMMANDS_H
#define QB_CLI_COMMANDS_H

#include "cli/arguments.h"

/* predict and count_mistakes. */
qb_status run_decode(const arguments *given);

qb_status run_info(const arguments *given);
qb_status run_tune(const arguments *given);

/* Takes the whole command line, and returns only if it fails. */
qb_status run_collect(char **words);

#endif
