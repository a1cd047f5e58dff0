/* Sliding windows: which rounds each window has, its kind, and the step that decodes one. The batch
 * stage and the stream both take that step, so they give the same answers. docs/algorithm.md
 * defines them. */
#ifndef QB_WINDOW_WINDOWS_H
#define QB_WINDOW_WINDOWS_H

#include "window/commit_operation.h"
#include "window/kind.h"

/* Joins the stages that decode a window's model. */
typedef qb_status qb_window_stage_maker(void *context, const qb_model *model, qb_arena *arena,
                                        qb_stage **stage);

typedef struct qb_window_plan {
    qb_timeline timeline;
    size_t window, commit; /* In rounds. Both are 0 if the model is decoded whole. */
} qb_window_plan;

typedef struct qb_windows {
    const qb_window_plan *plan;
    qb_device *device;
    qb_window_stage_maker *make_stage;
    void *context;
    qb_arena *arena;
    qb_window_kind *kinds;
} qb_windows;

/* The rounds of the last window. The others keep clear of an experiment's last few rounds, which
 * differ from the rest, since a stream cannot tell in time that those have begun. */
static inline size_t qb_last_window_rounds(const qb_window_plan *plan) {
    return plan->window + qb_max(plan->timeline.rounds.reach + 1, plan->timeline.tail) - 1;
}

/* Window `number` of an experiment of `length` rounds, which must be more than its last window has.
 * The last window always has the same size, so it may reach back into committed rounds. */
qb_window qb_window_at(const qb_window_plan *plan, size_t number, size_t length);

static inline bool qb_is_last_window(qb_window window) {
    return window.committed == window.rounds;
}

/* Finds a window's kind, or makes it if it is new. Only finding is safe while others decode. */
qb_status qb_kind_of_window(qb_windows *windows, qb_window window, const qb_window_kind **kind);

/* What a window's step needs besides the batch, whose records gather the answer so far. */
typedef struct qb_window_step {
    const qb_window_kind *kind;
    qb_array states; /* A row for each shot, as commit_operation.h describes. */
    qb_array order;  /* The timeline's variables. Needed only for variables or priors. */
    qb_window_place place;
} qb_window_step;

/* Decodes a window and commits its first rounds. The batch's events are not read. `part` receives
 * the window's own batch, which lies in the queue's scratch memory. */
qb_status qb_decode_window(const qb_window_step *step, const qb_batch *batch, qb_batch *part);

#endif
