/* The resident kernel: a whole batch in one launch. Each group of threads decodes LANES shots at a
 * time, wholly in its registers and local memory, and takes another shot as soon as one ends. */

INLINE void set_up(Thread *me, LOCAL Chip *chip, const Job *job) {
    UNROLL
    for (int k = 0; k < HALVES(SLOTS); k++)
        me->addresses[k] = job->addresses[own(me, k)];
    UNROLL
    for (int k = 0; k < PACKED(ROUNDS); k++)
        me->priors[k] = job->priors[own(me, k)];
    for (u32 k = me->index; k < MESSAGE_WORDS; k += THREADS)
        chip->messages[k] = PADDING;
    for (u32 row = me->index; row < ROWS; row += THREADS)
        chip->residuals[row] = 0;
    if (me->index < LANES) {
        const Progress start = {0, me->index * group_count() + group_index(), 0, 0, 0, {0, 0}};
        chip->progress[me->index] = start;
        chip->weight_sums[me->index][0] = chip->weight_sums[me->index][1] = 0;
    }
    if (me->index == 0)
        chip->unexplained = 0;
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        start_leg(me, chip, job, lane, 0);
        start_shot(me, chip, job, lane, chip->progress[lane].shot);
    }
    group_barrier();
}

INLINE void iterate(Thread *me, LOCAL Chip *chip, const Job *job) {
    update_checks(me, chip, job);
    group_barrier();
    update_variables(me, chip);
    bool decisions_matter = EARLY_EXIT;
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        me->iterations_run[lane]++;
        decisions_matter |= --me->iterations_left[lane] == 0;
    }
    if (decisions_matter)
        track_decisions(me, chip, job);
    group_barrier();
}

KERNEL decode(GLOBAL const word *priors, GLOBAL const word *gammas, GLOBAL const word *scales,
              GLOBAL const u32 *addresses, GLOBAL const u32 *rows, GLOBAL const u32 *variables,
              GLOBAL const u32 *variable_rows, GLOBAL const u32 *weights,
              GLOBAL const u32 *observables, GLOBAL const u8 *shots, GLOBAL u32 *output,
              GLOBAL const volatile u32 *stop, u32 num_shots, u32 record_words, u32 variables_at,
              u32 posteriors_at, u32 first_leg_iterations, u32 later_leg_iterations, u32 later_legs,
              u32 first_leg_quota, u32 later_leg_quota) {
    DECLARE_LOCAL(Chip, chip);
    // clang-format off
    const Job job = {
        priors, gammas, scales, addresses, rows, variables, variable_rows, weights, observables,
        shots, output, stop, num_shots, record_words, variables_at, posteriors_at,
        first_leg_iterations, later_leg_iterations, later_legs, first_leg_quota, later_leg_quota};
    // clang-format on
    Thread me = {thread_index()};
    set_up(&me, chip, &job);
    while (me.idle != LANE_BITS) {
        iterate(&me, chip, &job);
        const u32 unexplained = chip->unexplained | me.idle;
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const bool solved = !(unexplained & LANE_FIELD(lane));
            if ((EARLY_EXIT && solved) || me.iterations_left[lane] == 0)
                end_leg(&me, chip, &job, lane, solved);
        }
    }
}
