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
    set_up_rows(me, chip, job);
    for (u32 k = index_in_block(); k < LANES * FLIP_WORDS; k += BLOCK_THREADS)
        chip->flips[k / FLIP_WORDS][k % FLIP_WORDS] = 0;
    for (u32 k = index_in_block(); k < LANES * RESIDUAL_WORDS; k += BLOCK_THREADS)
        chip->ledger.residuals[k / RESIDUAL_WORDS][k % RESIDUAL_WORDS] = 0;
    if (me->index < LANES)
        chip->ledger.history[me->index] =
            qb_history_at_start(job->numbers.resumed ? take_shot(job) : first_shot(me->index));
    if (index_in_block() == 0) {
        chip->mismatch = 0;
        chip->ledger.spent = 0;
    }
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        start_leg(me, chip, job, lane, qb_history_at_start(0));
        start_shot(me, chip, job, lane, LEDGER(chip)->history[lane].shot);
    }
    group_barrier();
}

INLINE void iterate(Thread *me, LOCAL Chip *chip, const Job *job) {
    /* The board is read first, so that the iteration hides the time that this takes. */
    u32 useful[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        useful[lane] =
            QB_TIMED && me->index == 0 ? useful_iterations(job, chip->ledger.history[lane]) : 0;
    pass_messages(me, chip, job, useful);
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (QB_TIMED && LEDGER(chip)->outrun >> lane & 1)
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
        /* The compiler would otherwise work out end_legs' many addresses once, and hold them in
         * registers that the iterations need. */
        me.index += opaque_zero(&me);
        end_legs(&me, chip, &job, suspects);
        me.index = thread_index();
    }
    /* A block's local memory must last for as long as another block may use it. */
    if (BLOCKS > 1)
        group_barrier();
}
