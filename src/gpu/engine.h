/* The GPU back end, for any driver. */
#ifndef QB_GPU_ENGINE_H
#define QB_GPU_ENGINE_H

#include "decode/backend.h"
#include "gpu/driver.h"
#include "gpu/tables.h"

/* The last queue is kept free, to tell running kernels to stop. */
enum { QB_CHUNK_QUEUES = QB_GPU_QUEUES - 1, QB_CONTROL_QUEUE = QB_CHUNK_QUEUES };

/* A queue's buffers for one chunk of shots. They grow on demand, up to a chunk's size. */
typedef struct qb_gpu_staging {
    void *host;
    qb_gpu_buffer device;
    size_t bytes;
} qb_gpu_staging;

typedef struct qb_gpu_engine {
    qb_engine engine;
    qb_arena arena;
    const qb_gpu_driver *driver;
    qb_gpu *gpu;
    size_t resident_groups;
    qb_gpu_buffer tables[QB_TABLE_COUNT];
    qb_gpu_staging inputs[QB_CHUNK_QUEUES], outputs[QB_CHUNK_QUEUES], stop_flag;
    bool stopped;
    double *posteriors; /* One shot's, on their way to the caller. */
} qb_gpu_engine;

qb_status qb_gpu_engine_create(const qb_gpu_driver *driver, const qb_problem *problem,
                               qb_engine **engine);

#endif
