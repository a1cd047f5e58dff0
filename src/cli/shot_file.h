/* An input file with a row for each shot: its bits or its priors. It may be a pipe whose writer
 * awaits answers before it sends more. */
#ifndef QB_CLI_SHOT_FILE_H
#define QB_CLI_SHOT_FILE_H

#include "io/priors_reader.h"
#include "io/shot_reader.h"

#include <stdio.h>

typedef struct shot_file {
    const char *name;
    FILE *file;
    /* An open file has one of these readers. */
    qb_shot_reader *reader;
    qb_priors_reader *priors_reader;

    /* If this is set, the reader calls it with `context` whenever the input has paused, before it
     * waits for more. The call may come in the middle of a shot, and its failure ends the read. */
    qb_status (*on_pause)(void *context);
    void *context;
    size_t bytes_since_pause;
    double seconds_waited; /* Since the last pause. */

    /* Whether the format is binary, yet its `text_bytes` so far could all be the 01 format's. */
    bool may_be_text;
    size_t text_bytes;
} shot_file;

/* A NULL path means standard input. Nothing is read yet, so these never wait for a shot. Call
 * close_shot_file even if these fail. */
qb_status open_shot_file(shot_file *from, const char *path, qb_shot_layout layout);
qb_status open_priors_file(shot_file *from, const char *path, qb_priors_layout layout);
void close_shot_file(shot_file *from);

#endif
