/* Windows that are alike are of one *kind*, which has a model and a stage of its own. */
#ifndef QB_WINDOW_KIND_H
#define QB_WINDOW_KIND_H

#include "stage/stage.h"
#include "window/kind_tables.h"
#include "window/timeline.h"

/* Rounds of an experiment of `length` rounds. The window commits the variables that begin in the
 * first `committed` of them. */
typedef struct qb_window {
    size_t first, rounds, committed, length;
} qb_window;

typedef struct qb_window_kind {
    struct qb_window_kind *next;
    uint64_t signature;
    /* Its errors are the timeline's variables that begin in the window, in order, without their
     * detectors beyond it. Its first variables are the committed ones, which are whole. */
    qb_model *model;
    qb_array tables; /* They start with a qb_kind_tables. */
    qb_stage *stage;
} qb_window_kind;

/* Windows with the same signature are of the same kind. */
uint64_t qb_window_signature(const qb_timeline *timeline, qb_window window);

/* Makes a kind's model and its tables on the host. */
qb_status qb_window_kind_init(qb_window_kind *kind, const qb_timeline *timeline, qb_window window,
                              qb_arena *arena);

#endif
