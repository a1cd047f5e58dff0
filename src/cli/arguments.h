/* The command line, parsed. */
#ifndef QB_CLI_ARGUMENTS_H
#define QB_CLI_ARGUMENTS_H

#include "io/format.h"

/* Each command is one bit, so that a mask can name several. */
typedef enum command {
    PREDICT = 1,
    COUNT_MISTAKES = 2,
    INFO = 4,
    TUNE = 8,
    HELP = 16,
    VERSION = 32
} command;

/* A NULL path for `in` or `out` means the standard stream. */
typedef struct arguments {
    command command, help_topic;
    const char *dem, *in, *out, *obs_in, *priors, *converged_out, *gap_out, *explicit_gammas,
        *detector_rounds;
    qb_format in_format, out_format, obs_in_format;
    qb_priors_format priors_format;
    bool in_includes_appended_observables, time, has_options;
    qb_options *options;
} arguments;

/* Rewrites the flags in `words`, and keeps pointers into them. The caller frees `parsed->options`,
 * also after a failure. */
qb_status parse_arguments(int count, char **words, arguments *parsed);

/* If `topic` is a command that takes flags, the help leaves out the other commands' flags. */
void print_help(command topic);

#endif
