/* An open GPU, which all of a decoder's stages share. */
#ifndef QB_DEVICE_DEVICE_H
#define QB_DEVICE_DEVICE_H

#include "base/parallel.h"
#include "device/driver.h"

#include <sys/types.h>

/* Bytes in the host's memory, in a device's, or in both. */
typedef struct qb_array {
    void *host;
    qb_gpu_buffer device;
    size_t bytes;
} qb_array;

/* An open GPU closes when its last holder lets go. Besides the qb_device, a holder can be a
 * compilation that the user has cancelled. */
typedef struct qb_gpu_hold {
    qb_arena arena;
    const qb_gpu_driver *driver;
    qb_gpu *gpu;
    atomic_size_t holders;
} qb_gpu_hold;

qb_gpu_hold *qb_gpu_hold_again(qb_gpu_hold *hold);
void qb_gpu_let_go(qb_gpu_hold *hold);

typedef struct qb_device {
    qb_arena arena; /* For what lives as long as the device is open. */
    const qb_gpu_driver *driver;
    qb_gpu *gpu;
    qb_gpu_hold *hold;
    qb_gpu_info info;
    size_t index;
    pid_t process;

    /* The kernels that operation.c has built so far, and the lock on that list. */
    struct qb_operation_kernel *operations;
    qb_turn operations_turn;
    size_t operation_items_tested; /* By all of their known-answer tests together. */
} qb_device;

/* The device closes when the arena is freed. */
qb_status qb_device_open(const qb_gpu_driver *driver, size_t index, qb_arena *arena,
                         qb_device **device);

/* Fails in a forked child, where a driver's calls would fail or hang. */
qb_status qb_device_require_usable(const qb_device *device);

/* False in a forked child, which must leave the parent's objects on the device alone. */
bool qb_device_is_ours(const qb_device *device);

/* If the device is out of memory, the message says what `purpose` needs and what to do. */
qb_status qb_device_allocate(const qb_device *device, size_t bytes, const char *purpose,
                             qb_gpu_buffer *buffer);

/* Like qb_device_allocate, for a buffer that is released when the arena is freed. */
qb_status qb_device_take(const qb_device *device, size_t bytes, const char *purpose,
                         qb_arena *arena, qb_gpu_buffer *buffer);

/* Returns when the bytes have arrived. It uses queue 0, so no other thread may be using that. */
qb_status qb_device_write(const qb_device *device, qb_gpu_buffer to, size_t offset,
                          const void *from, size_t bytes);

/* Gives a host array a copy on the device, which lasts until the arena is freed. Does nothing if
 * the array has one, or if `device` is NULL. */
qb_status qb_device_copy(const qb_device *device, const char *purpose, qb_arena *arena,
                         qb_array *array);

/* The same, for a copy that lasts until the device closes. */
qb_status qb_device_share(qb_device *device, const char *purpose, qb_array *array);

/* Waits for a queue, and keeps the last error's message whatever happens. After a failure this
 * makes sure that no transfer still uses memory that the caller is about to free or fill. */
void qb_device_drain(const qb_device *device, size_t queue);

#endif
