/* Follows the kernel, and runs its groups one after another. */

static void **arguments;
static u32 finished;

static void run_thread(void) {
#define P(k) *(void **)arguments[k]
    run(P(0), P(1), P(2), P(3), P(4), P(5), *(NUMBERS *)arguments[QB_BUFFERS]);
    finished++;
}

/* Runs a block up to its group's next barrier, which is as far ahead of the others as it can get.
 * Returns whether all its threads stopped at the same kind of place. */
static bool run_block(u32 block) {
    const u32 stopped_before = at_group_barrier + finished;
    while (at_group_barrier + finished == stopped_before) {
        const u32 first = (u32)rand(), step = rand() % 2 ? 1 : BLOCK_SIZE - 1;
        for (u32 k = 0; k < BLOCK_SIZE; k++) {
            running_thread = block * BLOCK_SIZE + (first + k * step) % BLOCK_SIZE;
            swapcontext(&scheduler, &threads[running_thread]);
        }
    }
    if (finished) /* A block's local memory goes when it ends. */
        memset(local_bytes[block], 0xa5, sizeof local_bytes[block]);
    return at_group_barrier + finished == stopped_before + BLOCK_SIZE;
}

/* Returns whether the launch had the right shape and all of a group's threads ended together. */
bool simulate(u32 block_total, u32 thread_total, u32 local_total, void **given) {
    static u8 stacks[THREADS][1 << 18];
    arguments = given;
    groups = block_total / BLOCKS;
    for (running_group = 0; running_group < groups; running_group++) {
        memset(local_bytes, 0xa5, sizeof local_bytes);
        for (u32 t = 0; t < THREADS; t++) {
            getcontext(&threads[t]);
            threads[t].uc_stack = (stack_t){.ss_sp = stacks[t], .ss_size = sizeof stacks[t]};
            threads[t].uc_link = &scheduler;
            makecontext(&threads[t], run_thread, 0);
        }
        for (finished = 0; !finished;) {
            at_group_barrier = 0;
            for (u32 k = 0, first = (u32)rand(); k < BLOCKS; k++)
                if (!run_block((first + k) % BLOCKS))
                    return false;
        }
        if (finished != THREADS)
            return false;
    }
    return block_total % BLOCKS == 0 && thread_total == BLOCK_SIZE && local_total == LOCAL_BYTES;
}
