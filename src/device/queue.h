/* A queue runs one thread's work in order, on a device or on the host alone, and lends that work
 * its scratch memory. */
#ifndef QB_DEVICE_QUEUE_H
#define QB_DEVICE_QUEUE_H

#include "device/device.h"

typedef enum qb_space { QB_ON_HOST, QB_ON_DEVICE, QB_SPACES } qb_space;

/* How many of a queue's scratch buffers are in use, in each space. */
typedef struct qb_queue_mark {
    size_t used[QB_SPACES];
} qb_queue_mark;

/* Starts as {device, index}, with the rest zero. */
typedef struct qb_queue {
    qb_device *device; /* NULL if there is only the host. */
    size_t index;      /* Among the device's queues. */
    size_t threads;    /* How many the work may use on the host. */
    bool overlaps;     /* Other threads are using the device's other queues at the same time. */
    /* The batches are made up, and their answers are not read. Stages then take every path, to
     * compile and allocate all that real batches could need, and do as little else as they can. */
    bool rehearses;

    /* Scratch buffers are taken and given back like a stack. They are kept for the next batch,
     * because allocating them on a device takes longer than decoding a small batch does. */
    QB_VECTOR(struct qb_scratch) scratch[QB_SPACES];
    qb_queue_mark mark;
} qb_queue;

/* The threads that a queue's work should share itself among. Queues that overlap divide them. */
static inline size_t qb_queue_threads(const qb_queue *queue) {
    return queue->overlaps ? (queue->threads + QB_GPU_QUEUES - 1) / QB_GPU_QUEUES : queue->threads;
}

/* Lends `bytes` in a space, with unspecified contents, and sets that side of the array. With a
 * device, host memory is pinned, so transfers can use it. To give back all that was taken after
 * some point, restore `mark` to its value at that point, once no transfer uses the host memory. */
qb_status qb_queue_take(qb_queue *queue, qb_space space, size_t bytes, qb_array *array);

/* Lends a copy of a host array, on the host and, if `space` is the device, there too. */
qb_status qb_queue_take_copy(qb_queue *queue, qb_space space, qb_array array, qb_array *copy);

/* Frees the scratch buffers of more than `bytes`. None may be in use. */
void qb_queue_trim(qb_queue *queue, size_t bytes);

/* Frees all that the queue holds. It can be used again. */
void qb_queue_free(qb_queue *queue);

/* These return at once, and work on the whole array. An array that is zeroed is whole words. */
qb_status qb_queue_upload(qb_queue *queue, qb_array array);
qb_status qb_queue_download(qb_queue *queue, qb_array array);
qb_status qb_queue_zero(qb_queue *queue, qb_space space, qb_array array);

/* Uploads pinned bytes into a part of a buffer, and returns at once. */
qb_status qb_queue_write(qb_queue *queue, qb_gpu_buffer to, size_t offset, const void *from,
                         size_t bytes);

/* Waits for the work so far, and polls meanwhile. */
qb_status qb_queue_wait(qb_queue *queue);

/* Lets the host read an array that lies in `space`. If that is the device, this takes host memory
 * unless the array has some, downloads the array and waits. */
qb_status qb_queue_fetch(qb_queue *queue, qb_space space, qb_array *array);

#endif
