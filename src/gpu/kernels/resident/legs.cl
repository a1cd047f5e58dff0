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

/* A barrier must come between this and the next iteration. */
INLINE void start_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 leg) {
    GLOBAL const word *table =
        TABLE_OF(job, word, GAMMAS) + (u64)leg * (PACKED(ROUNDS) * THREADS) + me->index;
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
    const u32 entry = TABLE_OF(job, u32, ROWS)[row];
    if (entry == QB_NONE || shot >= job->numbers.num_shots)
        return 0;
    return event_of(job, shot, entry & ~QB_ROW_INVERTED) ^ entry >> 31;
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
    for (int round = 0; round < ROUNDS; round++) {
        const word priors = me->priors[round / LANES];
        me->posteriors[round] = word_insert(me->posteriors[round], lane, priors, round % LANES);
        if (AVERAGING)
            me->averages[round] = word_insert(me->averages[round], lane, priors, round % LANES);
    }
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->decisions[mask] &= ~LANE_FIELD(lane);
    if (shot >= job->numbers.num_shots) {
        me->idle |= lane_bit;
        me->iterations_left[lane] = 0x7fffffff; /* More than the other lane's shot can take. */
    }
}

INLINE void add_to_tally(LOCAL Tally *tally, const Job *job, u32 position) {
    const u32 weight = TABLE_OF(job, u32, WEIGHTS)[position];
    const u32 flipped_class = TABLE_OF(job, u32, CLASSES)[position];
    local_add(&tally->low_weights, weight & 0xffff);
    local_add(&tally->high_weights, weight >> 16);
    xor_if(flipped_class != 0, &tally->classes, flipped_class);
}

INLINE void keep_decisions(Thread *me, const Job *job, int lane, u32 shot) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->best[mask] =
            (me->best[mask] & ~LANE_FIELD(lane)) | (me->decisions[mask] & LANE_FIELD(lane));
    if (!job->numbers.record.posteriors_at)
        return;
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        record_posterior(job, record_of(job, shot), own(me, round),
                         AVERAGING ? me->averages[round] : me->posteriors[round], lane);
}

/* A group that has spent its budget finishes the shots that it holds, and takes no more. */
INLINE u32 next_shot(LOCAL Chip *chip, const Job *job, u32 iterations) {
    const u32 spent = chip->spent + iterations;
    chip->spent = spent;
    return spent / LANES < job->numbers.budget ? take_shot(job) : job->numbers.num_shots;
}

/* Every thread works the lane's progress forward for itself, so that one barrier is enough, unless
 * the decision itself can end the shot. */
INLINE void end_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, bool solved) {
    Lane state = chip->lanes[lane];
    Progress *progress = &state.progress;
    Verdict verdict = count_leg(progress, job, solved,
                                iterations_of(job, progress->leg) - me->iterations_left[lane]);
    if (verdict.candidate)
        FOR_EACH_SET(me->decisions, lane, add_to_tally(&chip->tallies[lane], job, position))
    /* Taking this barrier only where the class matters made PoCL's code go wrong. */
    if (ADAPTIVE) {
        group_barrier();
        const u32 decided_class = chip->tallies[lane].classes ^ state.tally.classes;
        verdict.last |= verdict.last_if_it_agrees & (decided_class == progress->best_class);
    }
    if (verdict.last && me->index == 0)
        chip->next_shots[lane] = next_shot(chip, job, progress->iterations);
    start_leg(me, chip, job, lane, verdict.last ? 0 : progress->leg);
    group_barrier();

    const Tally before = state.tally, after = chip->tallies[lane];
    const u64 weight = ((u64)(after.high_weights - before.high_weights) << 16) +
                       (after.low_weights - before.low_weights);
    state.tally = after;
    if (becomes_answer(progress, verdict, weight, after.classes ^ before.classes))
        keep_decisions(me, job, lane, progress->shot);
    if (verdict.last) {
        if (records_flips(job))
            FOR_EACH_SET(me->best, lane, record_flip(job, record_of(job, progress->shot), position))
        if (me->index == 0)
            record_end(job, progress);
        *progress = progress_at_start(chip->next_shots[lane]);
        start_shot(me, chip, job, lane, progress->shot);
    }
    if (me->index == 0)
        chip->lanes[lane] = state;
}
