/* What a back end provides. */
#ifndef QB_API_BACKEND_H
#define QB_API_BACKEND_H

#include "base/text.h"
#include "stage/batch.h"

/* A problem prepared for one back end. Each back end's own struct starts with this. */
typedef struct qb_engine {
    char device[256];
    /* The batch is never empty. The engine stays usable after a cancellation. */
    qb_status (*decode)(struct qb_engine *engine, qb_batch *batch);
    void (*destroy)(struct qb_engine *engine);
    bool takes_device_memory, runs_experiments;
    const char *shape; /* A GPU kernel's, in words. */
} qb_engine;

/* An unusable GPU lacks a driver, say, which the user should hear of. */
typedef enum qb_gpu_presence { QB_GPU_ABSENT, QB_GPU_UNUSABLE, QB_GPU_USABLE } qb_gpu_presence;

typedef struct qb_backend {
    const char *name;
    qb_gpu_presence (*find_gpu)(void); /* NULL if the back end needs none. */
    /* Appends a line per device, or fails with the reason why the back end cannot run. */
    qb_status (*probe)(qb_text *devices);
    /* The problem outlives the engine. Sets `engine` as soon as there is something to destroy,
     * which the caller does after a failure too. */
    qb_status (*create)(const qb_problem *problem, qb_engine **engine);
    const struct qb_gpu_driver *gpu; /* NULL for the host's processor, which is one device. */
} qb_backend;

extern const qb_backend qb_cuda_backend, qb_opencl_backend, qb_cpu_backend, qb_reference_backend;

#define QB_BACKEND_NAMES "cuda, opencl, cpu or reference"

/* NULL if there is none. */
const qb_backend *qb_backend_named(qb_span name);

/* Fails unless the option `device` names one of a back end's devices. */
qb_status qb_check_device(size_t device, size_t count);

/* Makes an engine on the back end that the settings name or, for "auto", on the fastest that works.
 * In that case `passed_over` receives the reason why a faster one that is present did not. With
 * the option `device`, "auto" takes the fastest that is present, and no other. */
qb_status qb_engine_create(const qb_problem *problem, const qb_backend **backend,
                           qb_engine **engine, char passed_over[QB_MESSAGE_BYTES]);

#endif
