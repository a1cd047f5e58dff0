/* Preset auto's rule for windows. Like its recipe, a released version of it never changes. */
#ifndef QB_API_AUTO_WINDOWS_H
#define QB_API_AUTO_WINDOWS_H

#include "window/rounds.h"

/* Sets `window` to a number of rounds, or to 0 if the model is to be decoded whole. */
qb_status qb_choose_window(const qb_model *graph, qb_rounds rounds, size_t *window);

#endif
