/* The program's commands. Each returns a failure to main, which prints its message. */
#ifndef QB_CLI_COMMANDS_H
#define QB_CLI_COMMANDS_H

#include "cli/arguments.h"

/* Runs the predict or the count_mistakes command. */
qb_status run_decode(const arguments *given);

qb_status run_info(const arguments *given);
qb_status run_tune(const arguments *given);

/* Whether the word names a command that a Python script carries out. */
bool is_script_command(const char *word);

/* Replaces this process with the script of the command argv[1]. The function returns
 * only if the script could not be started. */
qb_status run_script(char **argv);

#endif
