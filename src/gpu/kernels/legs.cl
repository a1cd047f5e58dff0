/* The start and end of legs and shots. One lane goes through these while the other waits, and then
 * both iterate on. All of a group's threads take the same branches around each barrier. */

/* Runs the body with `position` set to each of this thread's variables that has its bit set. */
#define FOR_EACH_SET(masks, lane, body)                                                            \
    UNROLL                                                                                         \
    for (int mask = 0; mask < MASKS; mask++)                                                       \
        for (u32 pending = (masks)[mask] & LANE_FIELD(lane); pending;) {                           \
            const u32 position = own(me, 16 * mask + take_round(&pending));                        \
            body;                                                                                  \
        }

INLINE GLOBAL u32 *record_of(const Job *job, u32 shot) {
    return job->output + QB_HEADER_WORDS + shot * job->record_words;
}

INLINE u32 iterations_of(const Job *job, u32 leg) {
    return leg ? job->later_leg_iterations : job->first_leg_iterations;
}

/* A barrier must come between this and the next iteration. */
INLINE void start_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 leg) {
    GLOBAL const word *table = job->gammas + own(me, leg * PACKED(ROUNDS));
    word gammas[PACKED(ROUNDS)];
    UNROLL
    for (int k = 0; k < PACKED(ROUNDS); k++)
        gammas[k] = HAS_MEMORY ? table[k * THREADS] : 0;
    me->iterations_left[lane] = iterations_of(job, leg);
    me->iterations_run[lane] = 0;
    send_priors(me, chip, lane);
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        me->gammas[round] =
            word_insert(me->gammas[round], lane, gammas[round / LANES], round % LANES);
}

INLINE u32 syndrome_bit(const Job *job, u32 shot, u32 row) {
    const u32 entry = job->rows[row], detector = entry & ~QB_ROW_INVERTED;
    if (entry == QB_NONE || shot >= job->num_shots)
        return 0;
    return (job->shots[shot * SHOT_BYTES + detector / 8] >> detector % 8 & 1) ^ entry >> 31;
}

/* Past the last shot, the lane idles on an empty syndrome. */
INLINE void start_shot(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    const u32 lane_bit = 1U << 16 * lane;
    u32 change = 0;
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++) {
        const u32 fired = syndrome_bit(job, shot, own(me, round)) ? lane_bit : 0;
        const u32 residual = chip->residuals[own(me, round)];
        chip->residuals[own(me, round)] = (residual & ~lane_bit) | fired;
        change += fired - (residual & lane_bit);
        me->seeds[round] =
            word_insert(me->seeds[round], lane, MESSAGE_LIMIT | (fired ? SIGN_BITS : 0), 0);
    }
    if (change)
        local_add(&chip->unexplained, change);
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        me->posteriors[round] =
            word_insert(me->posteriors[round], lane, me->priors[round / LANES], round % LANES);
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->decisions[mask] &= ~LANE_FIELD(lane);
    if (shot >= job->num_shots) {
        me->idle |= lane_bit;
        me->iterations_left[lane] = 0x7fffffff; /* More than the other lane's shot can take. */
    }
}

INLINE void add_weight(LOCAL Chip *chip, int lane, u32 weight) {
    local_add(&chip->weight_sums[lane][0], weight & 0xffff);
    local_add(&chip->weight_sums[lane][1], weight >> 16);
}

INLINE void keep_decisions(Thread *me, const Job *job, int lane, u32 shot) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->best[mask] =
            (me->best[mask] & ~LANE_FIELD(lane)) | (me->decisions[mask] & LANE_FIELD(lane));
    if (!job->posteriors_at)
        return;
    GLOBAL scalar *posteriors = (GLOBAL scalar *)(record_of(job, shot) + job->posteriors_at);
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        const u32 variable = job->variables[own(me, round)];
        if (variable != QB_NONE)
            posteriors[variable] =
                lane_of(clamp_magnitude(me->posteriors[round], POSTERIOR_LIMIT), lane);
    }
}

INLINE void record_variable(const Job *job, GLOBAL u32 *record, u32 position) {
    for (u32 k = 0; k < OBSERVABLE_WORDS; k++) {
        const u32 flips = job->observables[position * OBSERVABLE_WORDS + k];
        if (flips)
            global_xor(record + QB_RECORD_OBSERVABLES + k, flips);
    }
    if (job->variables_at) {
        const u32 variable = job->variables[position];
        global_xor(record + job->variables_at + variable / 32, 1U << variable % 32);
    }
}

INLINE void record_shot(const Thread *me, const Job *job, int lane, const Progress *progress) {
    GLOBAL u32 *record = record_of(job, progress->shot);
    FOR_EACH_SET(me->best, lane, record_variable(job, record, position))
    if (me->index == 0) {
        record[QB_RECORD_ITERATIONS] = progress->iterations;
        record[QB_RECORD_LEGS_AND_CONVERGED] = 2 * progress->leg + (progress->solutions > 0);
        record[QB_RECORD_WEIGHT_LOW] = (u32)progress->best_weight;
        record[QB_RECORD_WEIGHT_HIGH] = (u32)(progress->best_weight >> 32);
    }
}

/* Every lane's first shot is given by its place. */
INLINE u32 take_shot(const Job *job) {
    const u32 stop = *job->stop, taken = global_add(job->output + QB_HEADER_SHOTS_TAKEN, 1U);
    return stop ? job->num_shots : LANES * group_count() + taken;
}

/* Every thread works the lane's progress forward for itself, so that one barrier is enough. */
INLINE void end_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, bool solved) {
    Progress progress = chip->progress[lane];
    const bool candidate = solved || progress.leg == 0, first_candidate = progress.solutions == 0;
    const u32 quota = progress.leg ? job->later_leg_quota : job->first_leg_quota;
    progress.solutions += solved;
    progress.iterations += iterations_of(job, progress.leg) - me->iterations_left[lane];
    const bool last = progress.leg++ == job->later_legs || progress.solutions >= quota;
    if (last && me->index == 0)
        chip->next_shots[lane] = take_shot(job);
    if (candidate)
        FOR_EACH_SET(me->decisions, lane, add_weight(chip, lane, job->weights[position]))
    start_leg(me, chip, job, lane, last ? 0 : progress.leg);
    group_barrier();

    const u32 low = chip->weight_sums[lane][0], high = chip->weight_sums[lane][1];
    const u64 weight =
        ((u64)(high - progress.weight_sums[1]) << 16) + (low - progress.weight_sums[0]);
    progress.weight_sums[0] = low;
    progress.weight_sums[1] = high;
    if (candidate && (first_candidate || weight < progress.best_weight)) {
        progress.best_weight = weight;
        keep_decisions(me, job, lane, progress.shot);
    }
    if (last) {
        record_shot(me, job, lane, &progress);
        progress.shot = chip->next_shots[lane];
        progress.leg = progress.solutions = progress.iterations = 0;
        start_shot(me, chip, job, lane, progress.shot);
    }
    if (me->index == 0)
        chip->progress[lane] = progress;
}
