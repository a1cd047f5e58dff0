/* Lets a long call into the library run without the GIL, and lets Ctrl-C end it. */
#ifndef QB_NATIVE_INTERRUPTIBLE_H
#define QB_NATIVE_INTERRUPTIBLE_H

#include "binding.h"

#include "base/progress.h"

typedef struct interruptible {
    PyThreadState *thread;
    qb_progress progress, *former;
} interruptible;

/* Only the main thread gets signals. Another thread can leave a function under this key of its
 * state, which is called in the same places, and which ends the library's call by raising. */
#define THREAD_CHECK_KEY "qbaton.thread_check"

static inline bool thread_check_raises(void) {
    PyObject *state = PyThreadState_GetDict();
    PyObject *check = state ? PyDict_GetItemString(state, THREAD_CHECK_KEY) : NULL;
    if (!check || check == Py_None)
        return false;
    PyObject *result = PyObject_CallNoArgs(check);
    Py_XDECREF(result);
    return !result;
}

/* A progress callback that runs Python's signal handlers. Its context is an `interruptible`. */
static inline int check_signals(void *context, size_t Py_UNUSED(shots_done)) {
    interruptible *call = context;
    PyEval_RestoreThread(call->thread);
    const int raised = PyErr_CheckSignals() || thread_check_raises();
    call->thread = PyEval_SaveThread();
    return raised;
}

static inline void release_gil(interruptible *call) {
    call->thread = PyEval_SaveThread();
    call->progress = qb_progress_of_call(check_signals, call, 0);
    call->former = qb_progress_enter(&call->progress);
}

static inline void retake_gil(const interruptible *call) {
    qb_progress_enter(call->former);
    PyEval_RestoreThread(call->thread);
}

#endif
