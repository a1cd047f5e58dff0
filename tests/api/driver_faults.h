/* Wraps the library's table of GPU driver functions, so that a test can make one call fail and can
 * count the driver objects that the library has not released. */
#ifndef QB_TESTS_DRIVER_FAULTS_H
#define QB_TESTS_DRIVER_FAULTS_H

#include "base/bits.h"
#include "device/cuda/api.h"
#include "device/opencl/api.h"

/* Whether the current call should fail. The test that includes this header defines it. */
static bool is_next_fault(void);

/* The error code that a failing call returns, and the number of unreleased driver objects. */
static int injected_result;
static _Atomic long objects_held;

/* All arguments are integers or pointers, so one signature can forward every driver call. */
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
#define PARAMETERS                                                                                 \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j,      \
        void *k

static bool has_any(const char *name, const char *const *parts) {
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

static int pass_on(const char *name, int (*function)(PARAMETERS), PARAMETERS) {
    /* A function's name tells whether it acquires or releases an object. "Read" acquires one
     * because an OpenCL read returns an event. */
    static const char *const TAKING[] = {"Create", "Alloc", "Load", "Retain", "Push", "Read", NULL};
    static const char *const GIVING[] = {"Destroy", "Free",  "Unload", "Release",
                                         "Pop",     "Unmap", NULL};
    /* Releases never fail here. Nor does pushing a CUDA context, which every release needs. */
    if (has_any(name, GIVING))
        objects_held--;
    else if (!strstr(name, "Push") && is_next_fault())
        return injected_result;
    const int result = function(ARGUMENTS);
    objects_held += result == 0 && has_any(name, TAKING);
    return result;
}

/* Forwards an OpenCL call that returns an object and writes its status to argument `result_at`. */
static void *make(void *(*maker)(PARAMETERS), size_t result_at, PARAMETERS) {
    if (is_next_fault()) {
        *(int *)(void *[]){ARGUMENTS}[result_at] = injected_result;
        return NULL;
    }
    void *object = maker(ARGUMENTS);
    objects_held += object != NULL;
    return object;
}

#define ELEVENTH(a, b, c, d, e, f, g, h, i, j, k, ...) k
#define COUNT(...) ELEVENTH(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

#define WRAP_FUNCTION(name, ...)                                                                   \
    static int (*real_##name)(PARAMETERS);                                                         \
    static int wrapped_##name(PARAMETERS) {                                                        \
        return pass_on(#name, real_##name, ARGUMENTS);                                             \
    }
#define WRAP_MAKER(name, ...)                                                                      \
    static void *(*real_##name)(PARAMETERS);                                                       \
    static void *wrapped_##name(PARAMETERS) {                                                      \
        return make(real_##name, COUNT(__VA_ARGS__), ARGUMENTS);                                   \
    }
QB_CUDA_FUNCTIONS(WRAP_FUNCTION)
QB_OPENCL_FUNCTIONS(WRAP_FUNCTION)
QB_OPENCL_MAKERS(WRAP_MAKER)

#define INTERPOSE(name, ...)                                                                       \
    memcpy(&real_##name, &api->name, sizeof api->name);                                            \
    memcpy(&api->name, &(void (*)(void)){(void (*)(void))wrapped_##name}, sizeof api->name);

/* Call each of these functions only once, after the library has loaded that driver. */
static void interpose_on_cuda(void) {
    qb_cuda_api *api = &qb_cu;
    QB_CUDA_FUNCTIONS(INTERPOSE)
}

static void interpose_on_opencl(void) {
    qb_opencl_api *api = &qb_cl;
    QB_OPENCL_FUNCTIONS(INTERPOSE)
    QB_OPENCL_MAKERS(INTERPOSE)
}

#endif
