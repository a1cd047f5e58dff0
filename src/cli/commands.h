#ifndef QB_CLI_COMMANDS_H
#define QB_CLI_COMMANDS_H

#include "cli/arguments.h"

/* predict and count_mistakes. */
qb_status run_decode(const arguments *given);

qb_status run_info(const arguments *given);
qb_status run_tune(const arguments *given);

#endif
