#include "device/device.h"

#include "base/bits.h"
#include "device/library.h"

bool qb_device_is_ours(const qb_device *self) {
    return getpid() == self->process;
}

qb_status qb_device_require_usable(const qb_device *self) {
    return qb_require_same_process(self->process);
}

qb_gpu_hold *qb_gpu_hold_again(qb_gpu_hold *hold) {
    hold->holders++;
    return hold;
}

void qb_gpu_let_go(qb_gpu_hold *hold) {
    if (--hold->holders)
        return;
    if (hold->gpu)
        hold->driver->close(hold->gpu);
    qb_arena_free(&hold->arena);
}

static void close_device(void *object) {
    qb_device *self = object;
    qb_arena_free(&self->arena);
    if (!self->hold)
        return;
    if (!qb_device_is_ours(self))
        self->hold->gpu = NULL;
    qb_gpu_let_go(self->hold);
}

qb_status qb_device_open(const qb_gpu_driver *driver, size_t index, qb_arena *arena,
                         qb_device **device) {
    qb_device *self;
    QB_TAKE(arena, self, 1);
    *self = (qb_device){.driver = driver, .index = index, .process = getpid()};
    QB_TRY(qb_arena_defer(arena, close_device, self));
    QB_NEW(self->hold);
    self->hold->driver = driver;
    self->hold->holders = 1;
    QB_TRY(driver->open(index, &self->hold->gpu, &self->info));
    self->gpu = self->hold->gpu;
    *device = self;
    return QB_OK;
}

qb_status qb_device_allocate(const qb_device *self, size_t bytes, const char *purpose,
                             qb_gpu_buffer *buffer) {
    const qb_status status =
        bytes <= self->info.limits.buffer_bytes
            ? self->driver->allocate(self->gpu, bytes, buffer)
            : QB_FAIL(QB_ERROR_MEMORY, "its largest buffer is %zu MiB: use backend cpu",
                      self->info.limits.buffer_bytes >> 20);
    QB_REQUIRE(status != QB_ERROR_MEMORY, status, "%s is out of memory for %s (%zu MiB); %s",
               self->info.name, purpose, qb_divide_up(bytes, 1 << 20), qb_last_error());
    return status;
}

typedef struct owned_buffer {
    const qb_device *device;
    qb_gpu_buffer buffer;
} owned_buffer;

static void release_owned(void *object) {
    const owned_buffer *owned = object;
    if (qb_device_is_ours(owned->device))
        owned->device->driver->release(owned->device->gpu, owned->buffer);
}

qb_status qb_device_take(const qb_device *self, size_t bytes, const char *purpose, qb_arena *arena,
                         qb_gpu_buffer *buffer) {
    owned_buffer *owned;
    QB_TAKE(arena, owned, 1);
    owned->device = self;
    QB_TRY(qb_arena_defer(arena, release_owned, owned));
    QB_TRY(qb_device_allocate(self, bytes, purpose, &owned->buffer));
    *buffer = owned->buffer;
    return QB_OK;
}

void qb_device_drain(const qb_device *self, size_t queue) {
    char cause[QB_MESSAGE_BYTES];
    memcpy(cause, qb_last_error(), sizeof cause);
    self->driver->wait(self->gpu, queue);
    qb_set_error("%s", cause);
}

qb_status qb_device_write(const qb_device *self, qb_gpu_buffer to, size_t offset, const void *from,
                          size_t bytes) {
    QB_TRY(self->driver->upload(self->gpu, 0, to, offset, from, bytes));
    const qb_status status = self->driver->wait(self->gpu, 0);
    if (status != QB_OK)
        qb_device_drain(self, 0);
    return status;
}

qb_status qb_device_copy(const qb_device *self, const char *purpose, qb_arena *arena,
                         qb_array *array) {
    if (!self || array->device)
        return QB_OK;
    qb_gpu_buffer copy;
    QB_TRY(qb_device_require_usable(self));
    QB_TRY(qb_device_take(self, qb_max(array->bytes, 4), purpose, arena, &copy));
    QB_TRY(qb_device_write(self, copy, 0, array->host, array->bytes));
    array->device = copy;
    return QB_OK;
}

qb_status qb_device_share(qb_device *self, const char *purpose, qb_array *array) {
    return self ? qb_device_copy(self, purpose, &self->arena, array) : QB_OK;
}
