/* The kernel of every operation. It follows the operation's own source, and operation.c defines
 * ITEM_FUNCTION and ITEM_NUMBERS as that source's function and struct. */

typedef struct Launch {
    u64 first_item, end_item;
    ITEM_NUMBERS own;
} Launch;

#define NUMBERS Launch

KERNEL(QB_KERNEL_PARAMETERS) {
    const qb_buffers buffers = {tables, input, output, counters, extra, second_input};
    for (u64 item = numbers.first_item + group_index() * THREADS + thread_index();
         item < numbers.end_item; item += group_count() * THREADS)
        ITEM_FUNCTION(&numbers.own, buffers, item);
}
