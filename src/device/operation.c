#include "device/operation.h"

#include "base/bits.h"
#include "device/build.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 128,
    GROUPS_PER_UNIT = 16,
    /* A kernel is proven by this many items. One call tests at most the second number. */
    ITEMS_TO_PROVE = 256,
    MOST_TESTED_ITEMS = 4096,
};

extern const char qb_each_item_source[];

typedef struct qb_operation_kernel {
    struct qb_operation_kernel *next;
    const qb_operation *operation;
    unsigned variant;
    qb_kernel *kernel;
    size_t tested_items;
} qb_operation_kernel;

static qb_status run_range_on_host(void *context, size_t thread, size_t first, size_t end) {
    (void)thread;
    const qb_operation_call *call = context;
    const qb_array *arrays = call->arrays;
    const qb_buffers buffers = {arrays[0].host, arrays[1].host, arrays[2].host,
                                arrays[3].host, arrays[4].host, arrays[5].host};
    call->operation->run_on_host(call->numbers, buffers, first, end);
    return QB_OK;
}

static size_t threads_of(const qb_device *device) {
    return qb_min(THREADS, device->info.limits.group_threads);
}

static qb_status build(qb_device *device, qb_operation_kernel *built, qb_text *source) {
    const char *name = built->operation->name;
    char defines[512];
    snprintf(defines, sizeof defines,
             "#define SCALAR_BITS 32\n#define THREADS %zu\n#define GROUPS_PER_UNIT 1\n"
             "#define BLOCKS 1\n"
             "#define LOCAL_BYTES 0\n#define ITEM_FUNCTION qb_%s_item\n"
             "#define ITEM_NUMBERS qb_%s_numbers\n#define VARIANT %u\n",
             threads_of(device), name, name, built->variant);
    QB_TRY(qb_text_append(source, "%s%s", built->operation->source, qb_each_item_source));
    const qb_gpu_program program = {defines, source->items, threads_of(device), 1, 0, 1};
    return qb_kernel_build(device, &program, &device->arena, &built->kernel);
}

static qb_status find_kernel(qb_device *device, const qb_operation_call *call,
                             qb_operation_kernel **found) {
    for (*found = device->operations; *found; *found = (*found)->next)
        if ((*found)->operation == call->operation && (*found)->variant == call->variant)
            return QB_OK;
    QB_TAKE(&device->arena, *found, 1);
    **found = (qb_operation_kernel){device->operations, call->operation, call->variant};
    qb_text source = {0};
    const qb_status status = build(device, *found, &source);
    free(source.items);
    if (status == QB_OK)
        device->operations = *found;
    return status;
}

static qb_status launch(qb_queue *queue, const qb_kernel *kernel, const qb_operation_call *call,
                        size_t first, size_t end) {
    if (first == end)
        return QB_OK;
    const qb_device *device = queue->device;
    /* This is the struct Launch of each_item.cl. */
    uint64_t numbers[2 + QB_MOST_NUMBER_BYTES / 8] = {first, end};
    memcpy(numbers + 2, call->numbers, call->operation->number_bytes);
    qb_gpu_launch work = {kernel->handle,
                          qb_min(qb_divide_up(end - first, threads_of(device)),
                                 GROUPS_PER_UNIT * device->info.limits.units),
                          .numbers = numbers,
                          .number_bytes = 16 + qb_round_up(call->operation->number_bytes, 8)};
    for (size_t k = 0; k < QB_BUFFERS; k++)
        work.buffers[k] = call->arrays[k].device;
    return device->driver->launch(device->gpu, queue->index, &work);
}

/* Gives each of the call's arrays a fresh host copy of what the device holds. */
static qb_status copy_to_host(qb_queue *queue, qb_operation_call *call, qb_arena *arena) {
    for (qb_array *array = call->arrays; array < call->arrays + QB_BUFFERS; array++) {
        uint8_t *copy;
        QB_TAKE(arena, copy, array->bytes);
        array->host = copy;
        QB_TRY(qb_queue_download(queue, *array));
    }
    return qb_queue_wait(queue);
}

static int compare_words(const void *first, const void *second) {
    return memcmp(first, second, sizeof(uint32_t));
}

static qb_status test_items(qb_queue *queue, const qb_kernel *kernel, const qb_operation_call *call,
                            size_t items, qb_arena *arena) {
    qb_operation_call expected = *call, actual = *call;
    QB_TRY(copy_to_host(queue, &expected, arena));
    QB_TRY(run_range_on_host(&expected, 0, 0, items));
    QB_TRY(launch(queue, kernel, call, 0, items));
    QB_TRY(copy_to_host(queue, &actual, arena));
    for (size_t k = 0; k < QB_BUFFERS; k++) {
        const size_t bytes = call->arrays[k].bytes;
        if (call->operation->in_any_order >> k & 1) {
            qsort(expected.arrays[k].host, bytes / 4, 4, compare_words);
            qsort(actual.arrays[k].host, bytes / 4, 4, compare_words);
        }
        if (memcmp(expected.arrays[k].host, actual.arrays[k].host, bytes) != 0) {
            char difference[128];
            snprintf(difference, sizeof difference, "its step `%s` differs from the host's",
                     call->operation->name);
            return qb_fail_known_answer_test(queue->device, difference);
        }
    }
    return QB_OK;
}

/* Most of the made-up words are 0, so that comparisons between them come out both ways. */
static qb_status make_up_array(qb_queue *queue, size_t buffer, qb_array *array) {
    for (qb_space space = QB_ON_HOST; space < QB_SPACES; space++)
        QB_TRY(qb_queue_take(queue, space, array->bytes, array));
    for (size_t k = 0; k < array->bytes; k++) {
        const uint64_t bits = qb_random_at(buffer, k / 4);
        ((uint8_t *)array->host)[k] =
            (uint8_t)(buffer == QB_BUFFER_COUNTERS || bits >> 62 ? 0 : bits >> 8 * (k % 4));
    }
    return qb_queue_upload(queue, *array);
}

static qb_status test_made_up_items(qb_queue *queue, const qb_kernel *kernel,
                                    const qb_operation_call *call, size_t items, qb_arena *arena) {
    const qb_queue_mark mark = queue->mark;
    qb_operation_call made_up = *call;
    for (size_t buffer = QB_BUFFER_INPUT; buffer < QB_BUFFERS; buffer++)
        QB_TRY(make_up_array(queue, buffer, &made_up.arrays[buffer]));
    QB_TRY(test_items(queue, kernel, &made_up, items, arena));
    queue->mark = mark;
    return QB_OK;
}

/* Finds or builds the kernel. If it is not yet proven, this also runs and tests the first items,
 * and tells how many. */
static qb_status prepare(qb_queue *queue, const qb_operation_call *call, const qb_kernel **kernel,
                         size_t *items_done) {
    qb_operation_kernel *found;
    QB_TRY(find_kernel(queue->device, call, &found));
    *kernel = found->kernel;
    if (found->kernel->proven)
        return QB_OK;
    qb_arena arena = {0};
    *items_done = qb_min(call->items, MOST_TESTED_ITEMS);
    qb_status status = test_items(queue, found->kernel, call, *items_done, &arena);
    if (status == QB_OK && call->operation->takes_any_input)
        status = test_made_up_items(queue, found->kernel, call, *items_done, &arena);
    if (status != QB_OK)
        qb_device_drain(queue->device, queue->index);
    qb_arena_free(&arena);
    QB_TRY(status);
    found->tested_items += *items_done;
    queue->device->operation_items_tested += *items_done;
    if (found->tested_items >= ITEMS_TO_PROVE)
        qb_kernel_approve(found->kernel);
    return QB_OK;
}

qb_status qb_run_operation(qb_queue *queue, qb_space space, const qb_operation_call *call) {
    if (space == QB_ON_HOST || !call->items) {
        const size_t grain = call->grain;
        return qb_parallel_for(qb_queue_threads(queue), call->items, grain ? grain : call->items,
                               run_range_on_host, (void *)call);
    }
    const qb_kernel *kernel = NULL;
    size_t items_done = 0;
    QB_TRY(qb_take_turn(&queue->device->operations_turn));
    const qb_status status = prepare(queue, call, &kernel, &items_done);
    qb_end_turn(&queue->device->operations_turn);
    QB_TRY(status);
    return launch(queue, kernel, call, items_done, call->items);
}
