/* The composite that decodes whole shots a window at a time. */
#ifndef QB_WINDOW_SLIDE_H
#define QB_WINDOW_SLIDE_H

#include "relay/problem.h"
#include "window/windows.h"

/* The model must have more rounds than a last window has. `whole` gives the stage's kind of
 * posteriors, and every kind of window in fixed must have its message step. */
qb_status qb_slide_windows(qb_windows *windows, const qb_problem *whole, qb_arena *arena,
                           qb_stage **stage);

#endif
