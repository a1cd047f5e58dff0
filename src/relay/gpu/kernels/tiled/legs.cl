/* The start and end of legs and shots. One lane goes through these steps while the other lane's
 * shot waits. All of a group's threads take the same branches around each barrier. */

INLINE void enter_leg(Thread *me, const Job *job, int lane, u32 leg, u32 iterations_run) {
    me->gammas[lane] = TABLE_OF(job, scalar, GAMMAS) + (u64)leg * POSITIONS;
    me->iterations_run[lane] = iterations_run;
}

/* Resets one lane's messages to the checks to the priors. The plan has a table of the pieces'
 * summaries for that case, so this only copies them. */
INLINE void start_leg(Thread *me, const Job *job, int lane, u32 leg) {
    const u32 field = LANES == 2 ? LANE_FIELD(lane) : ~0U;
    enter_leg(me, job, lane, leg, 0);
    FOR_OWN(me, index, 0, PIECES) {
        const Pair old = SCRATCH(me, Pair, PAIRS)[index];
        const Pair fresh = TABLE_OF(job, Pair, FRESH_PAIRS)[index];
        const Pair pair = {word_select(field, fresh.smallest, old.smallest),
                           word_select(field, fresh.second, old.second)};
        const u32 places = (SCRATCH(me, u32, PLACES)[index] & ~field) |
                           (TABLE_OF(job, u32, FRESH_PLACES)[index] & field);
        u32 signs[SIGN_WORDS];
        UNROLL
        for (int k = 0; k < SIGN_WORDS; k++)
            signs[k] = *signs_of(me, index, k);
        SCRATCH(me, Pair, PAIRS)[index] = pair;
        SCRATCH(me, u32, PLACES)[index] = places;
        UNROLL
        for (int k = 0; k < SIGN_WORDS; k++)
            if (signs[k] & field)
                *signs_of(me, index, k) = signs[k] & ~field;
    }
}

/* Loads a shot's syndrome into a lane. If `shot` is past the batch's last, the lane idles on an
 * empty syndrome. */
INLINE void start_shot(Thread *me, const Job *job, int lane, u32 shot) {
    const bool exists = shot < job->numbers.num_shots;
    me->idle |= (u32)!exists << 16 * lane;
    FOR_OWN(me, check, 0, CHECKS) {
        const u32 inverted = TABLE_OF(job, u8, DETECTOR_OFFSET)[check / 8] >> check % 8 & 1;
        const u32 fired = exists ? event_of(job, shot, check) ^ inverted : 0;
        GLOBAL u32 *bits = SCRATCH(me, u32, RESIDUALS) + check;
        *bits = (*bits & ~LANE_FIELD(lane)) | (fired << SYNDROME_SHIFT | fired) << 16 * lane;
    }
    UNROLL_A_LITTLE
    FOR_OWN(me, position, 0, POSITIONS) {
        const scalar prior = TABLE_OF(job, scalar, PRIORS)[position];
        GLOBAL word *posterior = SCRATCH(me, word, POSTERIORS) + position;
        *posterior = word_insert(*posterior, lane, prior, 0);
        GLOBAL word *average = SCRATCH(me, word, AVERAGES) + position;
        if (AVERAGING)
            *average = word_insert(*average, lane, prior, 0);
    }
}

INLINE void clear_answer(const Thread *me, const Job *job, GLOBAL u32 *record) {
    FOR_OWN(me, k, QB_RECORD_OBSERVABLES, qb_record_flips_end(job->numbers.record))
        record[k] = 0;
}

INLINE void record_answer(const Thread *me, const Job *job, GLOBAL u32 *record, int lane) {
    UNROLL_A_LITTLE
    FOR_OWN(me, position, 0, POSITIONS) {
        const word posterior = SCRATCH(me, word, POSTERIORS)[position];
        if (word_not_positive(posterior) & LANE_FIELD(lane))
            record_flip(job, record, position);
        if (job->numbers.record.posteriors_at)
            record_posterior(job, record, position,
                             AVERAGING ? SCRATCH(me, word, AVERAGES)[position] : posterior, lane);
    }
}

/* Ends a lane's leg and starts its next leg or shot. Every thread updates a copy of the lane's
 * history, so all reach the same verdict without exchanging it. */
INLINE void end_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, bool solved) {
    Lane state = chip->lanes[lane];
    GLOBAL u32 *record = record_of(job, state.history.shot);
    const qb_verdict verdict = qb_count_leg(&state.history, job->numbers.stop, solved,
                                            me->iterations_run[lane], state.flipped_class);
    const u64 weight = (u64)state.weight[1] << 32 | state.weight[0];
    const bool best = qb_becomes_answer(&state.history, verdict, weight, state.flipped_class) &&
                      (records_flips(job) || job->numbers.record.posteriors_at);
    if (best)
        clear_answer(me, job, record);
    if (verdict.last && me->index == 0)
        chip->next_shot = take_shot(job);
    global_barrier();

    if (best)
        record_answer(me, job, record, lane);
    if (verdict.last) {
        if (me->index == 0)
            record_end(job, &state.history);
        const Lane start = {qb_history_at_start(chip->next_shot), 0, {0, 0}, 0};
        state = start;
        start_shot(me, job, lane, state.history.shot);
    }
    start_leg(me, job, lane, state.history.legs);
    if (me->index == 0)
        chip->lanes[lane] = state;
    global_barrier();
}
