/* The tiled kernel, for models of any size. Each group of threads decodes LANES shots at a time,
 * and takes another as soon as one ends. The model passes through local memory a tile at a time.
 * Between iterations a shot's messages and posteriors are all in device memory, so a launch can end
 * there and a later launch can go on. */

INLINE void set_up(Thread *me, LOCAL Chip *chip, const Job *job) {
    if (me->index < LANES) {
        const Lane start = {qb_history_at_start(first_shot(me->index)), 0, {0, 0}, 0, 0};
        chip->lanes[me->index] = start;
        if (job->numbers.resumed)
            chip->lanes[me->index] = SCRATCH(me, Lane, LANES)[me->index];
    }
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        const qb_history history = chip->lanes[lane].history;
        const u32 shot = history.shot;
        enter_leg(me, job, lane, qb_next_leg(job->numbers.stop, &history),
                  chip->lanes[lane].iterations_run);
        me->idle |= (u32)(shot >= job->numbers.num_shots) << 16 * lane;
        if (!job->numbers.resumed) {
            start_shot(me, job, lane, shot);
            start_leg(me, job, lane, 0);
        }
    }
    global_barrier();
}

/* Returns a bit for each lane whose chain is outrun by the end of the present iteration. */
INLINE u32 find_outrun(const Thread *me, LOCAL const Chip *chip, const Job *job) {
    u32 outrun = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        outrun |=
            (u32)(me->iterations_run[lane] >= useful_iterations(job, chip->lanes[lane].history))
            << lane;
    return outrun;
}

INLINE void iterate(Thread *me, LOCAL Chip *chip, const Job *job) {
    answer_checks(me, job);
    for (u32 index = 0; index < TILES; index++) {
        const qb_tile tile = TABLE_OF(job, qb_tile, TILES)[index];
        Variable variable = {{0}};
        global_barrier();
        fetch(&variable, me, job, tile.first_position + me->index, tile.end_position, MAX_DEGREE);
        prefetch_posteriors(me, tile);
        FOR_OWN(me, piece, tile.first_piece, tile.end_piece)
            expand(me, chip, job, piece);
        if (me->index == 0)
            chip->unexplained = 0;
        group_barrier();
        update_variables(me, chip, job, tile, &variable);
        global_barrier();
        FOR_OWN(me, piece, tile.first_piece, tile.end_piece)
            summarize(me, chip, job, piece);
    }
    find_unexplained(me, chip);
    if (QB_TIMED && me->index == 0)
        chip->outrun = find_outrun(me, chip, job);
    global_barrier();
}

INLINE void save_lanes(const Thread *me, LOCAL Chip *chip) {
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (me->index == 0) {
            Lane state = chip->lanes[lane];
            state.iterations_run = me->iterations_run[lane];
            SCRATCH(me, Lane, LANES)[lane] = state;
        }
}

KERNEL(QB_KERNEL_PARAMETERS) {
    DECLARE_LOCAL(Chip, chip);
    const Job job = {
        tables, input, (GLOBAL u32 *)output, counters, (GLOBAL const u32 *)second_input, numbers};
    Thread me = {thread_index(), extra + group_index() * (u64)SCRATCH_BYTES};
    set_up(&me, chip, &job);
    for (u32 spent = 0; spent < numbers.budget && me.idle != LANE_BITS; spent++) {
        iterate(&me, chip, &job);
        const u32 unexplained = chip->unexplained, outrun = QB_TIMED ? chip->outrun : 0;
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const bool solved = !(unexplained & LANE_FIELD(lane));
            const qb_history history = chip->lanes[lane].history;
            const bool exhausted =
                ++me.iterations_run[lane] == qb_leg_iterations(numbers.stop, &history) ||
                outrun >> lane & 1;
            if (!(me.idle & LANE_FIELD(lane)) && ((EARLY_EXIT && solved) || exhausted))
                end_leg(&me, chip, &job, lane, solved, outrun >> lane & 1);
        }
    }
    save_lanes(&me, chip);
}
