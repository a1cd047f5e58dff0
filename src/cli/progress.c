#include "cli/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

static const double SECONDS_BETWEEN_UPDATES = 0.25;

progress start_progress(void) {
    const double now = qb_seconds();
    return (progress){.enabled = isatty(STDERR_FILENO),
                      .start = now,
                      .next_update = now + SECONDS_BETWEEN_UPDATES};
}

int show_progress(void *context, size_t shots_done) {
    progress *line = context;
    const double now = qb_seconds();
    if (line->enabled && now >= line->next_update) {
        const size_t shots = line->shots_before + shots_done;
        fprintf(stderr, "\r%zu shots, %.0f shots/s\033[K", shots,
                (double)shots / (now - line->start));
        line->showing = true;
        line->next_update = now + SECONDS_BETWEEN_UPDATES;
    }
    return 0;
}

void clear_progress(progress *line) {
    if (line->showing)
        fputs("\r\033[K", stderr);
    line->showing = false;
}
