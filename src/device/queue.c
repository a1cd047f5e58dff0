#include "device/queue.h"

#include "base/bits.h"

static void release(const qb_gpu_engine *engine, qb_gpu_staging *staging) {
    engine->driver->release_pinned(engine->gpu, staging->host);
    engine->driver->release(engine->gpu, staging->device);
    *staging = (qb_gpu_staging){0};
}

void qb_staging_release(qb_gpu_engine *engine) {
    for (size_t queue = 0; queue < QB_GPU_QUEUES; queue++) {
        release(engine, &engine->inputs[queue]);
        release(engine, &engine->outputs[queue]);
    }
}

static size_t capacity_for(size_t bytes) {
    size_t capacity = 4096;
    while (capacity < bytes)
        capacity *= 2;
    return capacity;
}

qb_status qb_staging_reserve(const qb_gpu_engine *engine, qb_gpu_staging *staging,
                             size_t host_bytes, size_t device_bytes) {
    if (staging->host_bytes >= qb_max(host_bytes, 1) && staging->device_bytes >= device_bytes)
        return QB_OK;
    host_bytes = capacity_for(qb_max(host_bytes, staging->host_bytes));
    device_bytes = capacity_for(qb_max(device_bytes, staging->device_bytes));
    release(engine, staging);
    QB_TRY(qb_gpu_allocate(engine, device_bytes, "the shots and their results", &staging->device));
    QB_TRY(engine->driver->allocate_pinned(engine->gpu, host_bytes, &staging->host));
    staging->host_bytes = host_bytes;
    staging->device_bytes = device_bytes;
    return QB_OK;
}
