#include "device/queue.h"

#include "base/bits.h"
#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_SCRATCH = 4096 };

/* A wait spins at first, so that a small batch ends sooner. Queues that overlap keep the device
 * busy for each other, so their threads leave their cores almost at once. */
static const double SPIN_SECONDS = 0.01, OVERLAPPING_SPIN_SECONDS = 0.0001;

typedef struct qb_scratch {
    size_t bytes;
    qb_gpu_pinned host; /* Without a device, its memory is calloc's. */
    qb_gpu_buffer device;
} qb_scratch;

static void release(const qb_queue *self, qb_scratch *scratch) {
    const qb_device *device = self->device;
    if (!device) {
        free(scratch->host.memory);
    } else if (qb_device_is_ours(device)) {
        if (scratch->bytes)
            qb_device_drain(device, self->index);
        device->driver->release_pinned(device->gpu, scratch->host);
        device->driver->release(device->gpu, scratch->device);
    }
    *scratch = (qb_scratch){0};
}

static qb_status allocate(const qb_queue *self, qb_space space, size_t bytes, qb_scratch *scratch) {
    const qb_device *device = self->device;
    if (space == QB_ON_DEVICE)
        return qb_device_allocate(device, bytes, "the shots and their results", &scratch->device);
    if (device)
        return device->driver->allocate_pinned(device->gpu, bytes, &scratch->host);
    scratch->host.memory = calloc(1, bytes);
    QB_REQUIRE(scratch->host.memory, QB_ERROR_MEMORY,
               "out of memory: could not allocate %zu bytes for the shots and their results",
               bytes);
    return QB_OK;
}

qb_status qb_queue_take(qb_queue *self, qb_space space, size_t bytes, qb_array *array) {
    size_t *used = &self->mark.used[space];
    if (*used == self->scratch[space].count)
        QB_PUSH(self->scratch[space], (qb_scratch){0});
    qb_scratch *scratch = &self->scratch[space].items[*used];
    if (scratch->bytes < qb_max(bytes, 1)) {
        size_t capacity = SMALLEST_SCRATCH;
        while (capacity < bytes)
            capacity *= 2;
        release(self, scratch);
        QB_TRY(allocate(self, space, capacity, scratch));
        scratch->bytes = capacity;
    }
    ++*used;
    array->bytes = bytes;
    if (space == QB_ON_HOST)
        array->host = scratch->host.memory;
    else
        array->device = scratch->device;
    return QB_OK;
}

void qb_queue_trim(qb_queue *self, size_t bytes) {
    for (size_t space = 0; space < QB_SPACES; space++)
        for (size_t k = 0; k < self->scratch[space].count; k++)
            if (self->scratch[space].items[k].bytes > bytes)
                release(self, &self->scratch[space].items[k]);
}

void qb_queue_free(qb_queue *self) {
    for (size_t space = 0; space < QB_SPACES; space++) {
        for (size_t k = 0; k < self->scratch[space].count; k++)
            release(self, &self->scratch[space].items[k]);
        free(self->scratch[space].items);
    }
    *self = (qb_queue){self->device, self->index, self->threads, .rehearses = self->rehearses};
}

qb_status qb_queue_write(qb_queue *self, qb_gpu_buffer to, size_t offset, const void *from,
                         size_t bytes) {
    const qb_device *device = self->device;
    return bytes ? device->driver->upload(device->gpu, self->index, to, offset, from, bytes)
                 : QB_OK;
}

qb_status qb_queue_upload(qb_queue *self, qb_array array) {
    return qb_queue_write(self, array.device, 0, array.host, array.bytes);
}

qb_status qb_queue_download(qb_queue *self, qb_array array) {
    const qb_device *device = self->device;
    if (!array.bytes)
        return QB_OK;
    return device->driver->download(device->gpu, self->index, array.host, array.device,
                                    array.bytes);
}

qb_status qb_queue_zero(qb_queue *self, qb_space space, qb_array array) {
    const qb_device *device = self->device;
    if (space == QB_ON_DEVICE)
        return device->driver->zero(device->gpu, self->index, array.device, array.bytes / 4);
    memset(array.host, 0, array.bytes);
    return QB_OK;
}

qb_status qb_queue_wait(qb_queue *self) {
    const qb_device *device = self->device;
    const double spin_end =
        qb_seconds() + (self->overlaps ? OVERLAPPING_SPIN_SECONDS : SPIN_SECONDS);
    for (bool done = false; !done;) {
        QB_TRY(qb_poll());
        if (qb_seconds() > spin_end)
            qb_nap();
        QB_TRY(device->driver->is_done(device->gpu, self->index, &done));
    }
    return device->driver->wait(device->gpu, self->index);
}

qb_status qb_queue_fetch(qb_queue *self, qb_space space, qb_array *array) {
    if (space == QB_ON_HOST)
        return QB_OK;
    if (!array->host)
        QB_TRY(qb_queue_take(self, QB_ON_HOST, array->bytes, array));
    QB_TRY(qb_queue_download(self, *array));
    return qb_queue_wait(self);
}

qb_status qb_queue_take_copy(qb_queue *self, qb_space space, qb_array array, qb_array *copy) {
    *copy = (qb_array){0};
    if (!array.bytes)
        return QB_OK;
    QB_TRY(qb_queue_take(self, QB_ON_HOST, array.bytes, copy));
    memcpy(copy->host, array.host, array.bytes);
    if (space == QB_ON_HOST)
        return QB_OK;
    QB_TRY(qb_queue_take(self, space, array.bytes, copy));
    return qb_queue_upload(self, *copy);
}
