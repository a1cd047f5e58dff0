/* Libraries that are opened at run time, so that one binary runs with or without them. */
#ifndef QB_DEVICE_LIBRARY_H
#define QB_DEVICE_LIBRARY_H

#include "base/error.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* `function` points to a function pointer. Returns whether the library has the symbol. */
static inline bool qb_load_symbol(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

/* Fails unless this is the process that started the driver, because in a forked child a driver's
 * calls fail or hang. */
static inline qb_status qb_require_same_process(pid_t starter) {
    QB_REQUIRE(getpid() == starter, QB_ERROR_UNAVAILABLE,
               "GPU drivers do not survive fork, and the parent process has used this one: start "
               "workers with spawn, or use backend cpu");
    return QB_OK;
}

/* A driver is started only once in a process. This keeps the outcome, so that every later caller
 * gets the same error. `failure` is empty after a success. */
typedef struct qb_start {
    pid_t process;
    char failure[QB_MESSAGE_BYTES];
} qb_start;

static inline void qb_record_start(qb_start *start, qb_status status) {
    start->process = getpid();
    if (status != QB_OK)
        snprintf(start->failure, sizeof start->failure, "%s", qb_last_error());
}

static inline qb_status qb_require_started(const qb_start *start) {
    QB_REQUIRE(!start->failure[0], QB_ERROR_UNAVAILABLE, "%s", start->failure);
    return qb_require_same_process(start->process);
}

#define QB_MEMORY_ADVICE                                                                           \
    "stop other programs that use the GPU, choose another with the option device, or use backend " \
    "cpu"

/* These macros take a list of X(name, parameters), in which each entry is a function that returns
 * an int. QB_LOAD_FUNCTIONS loads them from the caller's variable `library` into its variable
 * `api`, and is true if all were found. */
#define QB_DECLARE_FUNCTION(name, ...) int (*(name))(__VA_ARGS__);
#define QB_LOAD_FUNCTION(name, ...) &&qb_load_symbol(library, #name, &api->name)
#define QB_LOAD_FUNCTIONS(list) (true list(QB_LOAD_FUNCTION))

#endif
