/* A line of progress on standard error, when that is a terminal. */
#ifndef QB_CLI_PROGRESS_H
#define QB_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct progress {
    bool enabled;
    bool showing; /* Whether the line is on the screen now. */
    double start, next_update;
    size_t shots_before; /* The shots of all earlier calls to the decoder. */
} progress;

progress start_progress(void);

/* Redraws the line if it is due. This is a qb_progress_callback whose context is a `progress`. */
int show_progress(void *context, size_t shots_done);

void clear_progress(progress *line);

#endif
