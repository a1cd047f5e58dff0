/* Operations: small steps that are written once and run on the host or on a device, wherever their
 * arrays are.
 *
 * The operation `name` is a portable file name_operation.h that defines a struct qb_name_numbers
 * and a function
 *
 *     INLINE void qb_name_item(const qb_name_numbers *numbers, qb_buffers buffers, u64 item);
 *
 * which must give the same result in whatever order the items run. The build embeds every such
 * file. On a device, an operation's first items are also run on the host and compared, in each call
 * until enough have agreed. Only then does its kernel enter the cache. */
#ifndef QB_DEVICE_OPERATION_H
#define QB_DEVICE_OPERATION_H

#include "device/queue.h"

enum { QB_MOST_NUMBER_BYTES = 240 };

typedef struct qb_operation {
    const char *name, *source;
    size_t number_bytes;
    void (*run_on_host)(const void *numbers, qb_buffers buffers, u64 first, u64 end);
    /* A bit for each buffer that is a list of words whose order is left to chance. */
    unsigned in_any_order;
    /* The operation can take any bytes as its input and extra. A call's own items may never take a
     * rare branch, so it is then also tested on made-up ones. */
    bool takes_any_input;
} qb_operation;

/* Defines the static qb_operation `constant`. The further arguments set its last members. */
#define QB_DEFINE_OPERATION(constant, name, ...)                                                   \
    extern const char qb_##name##_operation_source[];                                              \
    _Static_assert(sizeof(qb_##name##_numbers) <= QB_MOST_NUMBER_BYTES, "too many numbers");       \
    static void name##_on_host(const void *numbers, qb_buffers buffers, u64 first, u64 end) {      \
        const qb_##name##_numbers own = *(const qb_##name##_numbers *)numbers;                     \
        for (u64 item = first; item < end; item++)                                                 \
            qb_##name##_item(&own, buffers, item);                                                 \
    }                                                                                              \
    static const qb_operation constant = {#name, qb_##name##_operation_source,                     \
                                          sizeof(qb_##name##_numbers), name##_on_host,             \
                                          __VA_ARGS__}

typedef struct qb_operation_call {
    const qb_operation *operation;
    size_t items;
    const void *numbers;
    qb_array arrays[QB_BUFFERS];
    /* Calls that take different paths through the operation give different variants, so that each
     * path is tested on the device. */
    unsigned variant;
    /* Host threads share the items in runs of this many, and poll in between. global_add and
     * its like are not atomic on the host, so if items of different runs could use them on the
     * same word, this must be 0, which makes one run of all. */
    size_t grain;
} qb_operation_call;

/* On the host the work is done on return. On a device it has joined the queue. */
qb_status qb_run_operation(qb_queue *queue, qb_space space, const qb_operation_call *call);

#endif
