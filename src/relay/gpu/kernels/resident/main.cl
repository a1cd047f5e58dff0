/* The resident kernel: for models that fit on chip. Each group of threads decodes LANES shots at a
 * time, wholly in its registers and local memory, and takes another shot as soon as one ends. */

INLINE void set_up(Thread *me, LOCAL Chip *chip, const Job *job) {
    UNROLL
    for (int k = 0; k < HALVES(SLOTS); k++)
        me->addresses[k] = TABLE_OF(job, u32, ADDRESSES)[own(me, k)];
    UNROLL
    for (int k = 0; k < PACKED(ROUNDS); k++)
        if (!SHOT_PRIORS)
            me->priors[k] = TABLE_OF(job, word, PRIORS)[own(me, k)];
    UNROLL
    for (int k = 0; k < HASH_WORDS; k++)
        me->hashes[k] = TABLE_OF(job, u32, HASHES)[own(me, k)];
    for (u32 k = me->index; k < MESSAGE_WORDS; k += THREADS)
        chip->messages[k] = PADDING;
    for (u32 row = me->index; row < ROWS; row += THREADS)
        chip->residuals[row] = 0;
    for (u32 k = me->index; k < LANES * VARIABLE_WORDS; k += THREADS)
        chip->flips[k / VARIABLE_WORDS][k % VARIABLE_WORDS] = 0;
    if (me->index < LANES)
        chip->history[me->index] =
            qb_history_at_start(job->numbers.resumed ? take_shot(job) : first_shot(me->index));
    if (me->index == 0) {
        chip->mismatch = 0;
        chip->unexplained = 0;
        chip->spent = 0;
    }
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        start_leg(me, chip, job, lane, qb_history_at_start(0));
        start_shot(me, chip, job, lane, chip->history[lane].shot);
    }
    group_barrier();
}

INLINE void iterate(Thread *me, LOCAL Chip *chip, const Job *job) {
    /* The board is read first, so that the iteration hides the time that this takes. */
    u32 useful[LANES], outrun = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        useful[lane] = QB_TIMED && me->index == 0 ? useful_iterations(job, chip->history[lane]) : 0;
    update_checks(me, chip, job);
    group_barrier();
    update_variables(me, chip);
    if (EARLY_EXIT)
        update_hash(me, chip);
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        me->iterations_run[lane]++;
        me->iterations_left[lane]--;
        outrun |= (u32)(me->iterations_run[lane] > useful[lane]) << lane;
    }
    if (QB_TIMED && me->index == 0)
        chip->outrun = outrun;
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (QB_TIMED && chip->outrun >> lane & 1)
            me->iterations_left[lane] = 0;
}

KERNEL(QB_KERNEL_PARAMETERS) {
    DECLARE_LOCAL(Chip, chip);
    const Job job = {
        tables, input, (GLOBAL u32 *)output, counters, (GLOBAL const u32 *)second_input, numbers};
    Thread me = {thread_index()};
    set_up(&me, chip, &job);
    while (me.idle != LANE_BITS) {
        u32 suspects;
        do
            iterate(&me, chip, &job);
        while (!(suspects = suspect_lanes(&me, chip)));
        end_legs(&me, chip, &job, suspects);
    }
}
