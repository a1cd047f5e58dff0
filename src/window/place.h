/* Where a window lies in the shots' states. This file is portable.
 *
 * A shot's state is a row of words. It starts with the *residual*: a bit for each detector, by
 * position, that is set if the variables committed so far leave it unexplained. A stream keeps only
 * the latest rounds, in a ring. */
#ifndef QB_WINDOW_PLACE_H
#define QB_WINDOW_PLACE_H

#include "base/portable.h"

typedef struct qb_window_place {
    u32 state_words;
    u32 bit_mask; /* Positions wrap around at this mask. Without a ring it is all ones. */
    u32 first_detector, first_variable; /* The positions of the window's own. */
    u32 is_first;
    /* The last window may undo a variable that an earlier one committed, which then must not add to
     * the weight. So from word `recent_at` on, a state has a bit for each variable from position
     * `first_recent` on. Both are 0 if the weight is not wanted. */
    u32 recent_at, first_recent;
} qb_window_place;

#endif
