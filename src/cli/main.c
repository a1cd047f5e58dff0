#include "cli/commands.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

static qb_status run(const arguments *given) {
    if (given->command == HELP)
        print_help(given->help_topic);
    else if (given->command == VERSION)
        printf("qbaton %s\n", qb_version());
    else if (given->command == TUNE)
        QB_TRY(run_tune(given));
    else
        QB_TRY(given->command == INFO ? run_info(given) : run_decode(given));
    QB_REQUIRE(fflush(stdout) == 0, QB_ERROR_IO, "standard output: could not write: %s",
               strerror(errno));
    return QB_OK;
}

int main(int argc, char **argv) {
    /* With this signal ignored, a write past the file size limit fails instead of killing the
     * program, so it can be reported and its temporary file removed. */
    signal(SIGXFSZ, SIG_IGN);
    arguments given = {0};
    int exit_code = EXIT_USAGE;
    if (argc > 1 && is_script_command(argv[1]))
        exit_code = run_script(argv) == QB_OK ? 0 : EXIT_FAILED;
    else if (parse_arguments(argc, argv, &given) == QB_OK)
        exit_code = run(&given) == QB_OK ? 0 : EXIT_FAILED;
    if (exit_code)
        fprintf(stderr, "qbaton: error: %s\n", qb_last_error());
    qb_options_free(given.options);
    return exit_code;
}
