/* Follows the kernel, and runs its groups one after another. */

static void **arguments;
static u32 finished;

static void run_thread(void) {
#define P(k) *(void **)arguments[k]
    run(P(0), P(1), P(2), P(3), P(4), P(5), *(NUMBERS *)arguments[QB_BUFFERS]);
    finished++;
}

/* Returns whether the launch had the right shape and all of a group's threads ended together. */
bool simulate(u32 group_total, u32 thread_total, u32 local_total, void **given) {
    static u8 stacks[THREADS][1 << 18];
    arguments = given;
    groups = group_total;
    for (running_group = 0; running_group < groups; running_group++) {
        memset(local_bytes, 0xa5, sizeof local_bytes);
        for (u32 t = 0; t < THREADS; t++) {
            getcontext(&threads[t]);
            threads[t].uc_stack = (stack_t){.ss_sp = stacks[t], .ss_size = sizeof stacks[t]};
            threads[t].uc_link = &scheduler;
            makecontext(&threads[t], run_thread, 0);
        }
        for (finished = 0; !finished;) {
            const u32 first = (u32)rand(), step = rand() % 2 ? 1 : THREADS - 1;
            for (u32 k = 0; k < THREADS; k++)
                swapcontext(&scheduler, &threads[running_thread = (first + k * step) % THREADS]);
        }
        if (finished != THREADS)
            return false;
    }
    return thread_total == THREADS && local_total == LOCAL_BYTES;
}
