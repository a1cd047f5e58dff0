/* The start and end of legs and shots. One lane goes through these steps while the other lane's
 * shot waits. All of a group's threads take the same branches around each barrier. */

INLINE void enter_leg(Thread *me, const Job *job, int lane, u32 leg, u32 iterations_run) {
    me->gammas[lane] = TABLE_OF(job, scalar, GAMMAS) + (u64)leg * POSITIONS;
    me->iterations_run[lane] = iterations_run;
}

/* The pieces' summaries at the start of a leg. */
#if SHOT_PRIORS
#define FRESH(type, name) SCRATCH(me, type, OWN_FRESH_##name)
#else
#define FRESH(type, name) TABLE_OF(job, type, FRESH_##name)
#endif

/* Resets one lane's messages to the checks to the priors. The plan has a table of the pieces'
 * summaries for that case, so this only copies them. */
INLINE void start_leg(Thread *me, const Job *job, int lane, u32 leg) {
    const u32 field = LANES == 2 ? LANE_FIELD(lane) : ~0U;
    enter_leg(me, job, lane, leg, 0);
    FOR_OWN(me, index, 0, PIECES) {
        const Pair old = SCRATCH(me, Pair, PAIRS)[index];
        const Pair fresh = FRESH(Pair, PAIRS)[index];
        const Pair pair = {word_select(field, fresh.smallest, old.smallest),
                           word_select(field, fresh.second, old.second)};
        const u32 places =
            (SCRATCH(me, u32, PLACES)[index] & ~field) | (FRESH(u32, PLACES)[index] & field);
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

/* Makes one lane of the fresh summaries from a shot's own priors. Priors are positive, so their
 * bits compare as their values do. */
INLINE void summarize_own_priors(const Thread *me, const Job *job, int lane,
                                 GLOBAL const u32 *row) {
    FOR_OWN(me, index, 0, PIECES) {
        GLOBAL const u32 *variables =
            TABLE_OF(job, u32, PIECE_VARIABLES) + TABLE_OF(job, u32, PIECE_STARTS)[index];
        const u32 length = TABLE_OF(job, u32, PIECES)[index] >> 16;
        scalar smallest = lane_of(MESSAGE_LIMIT, 0), second = smallest;
        u32 place = 0;
        UNROLL_A_LITTLE
        for (u32 k = 0; k < length; k++) {
            const scalar prior = lane_of(own_prior(job, row, variables[k]), 0);
            second = prior <= smallest ? smallest : prior < second ? prior : second;
            place = prior <= smallest ? k : place;
            smallest = prior <= smallest ? prior : smallest;
        }
        GLOBAL Pair *pair = SCRATCH(me, Pair, OWN_FRESH_PAIRS) + index;
        GLOBAL u32 *places = SCRATCH(me, u32, OWN_FRESH_PLACES) + index;
        pair->smallest = word_insert(pair->smallest, lane, smallest, 0);
        pair->second = word_insert(pair->second, lane, second, 0);
        *places = (LANES == 2 ? *places & ~LANE_FIELD(lane) : 0) | (-length % 4 + place)
                                                                       << 16 * lane;
    }
}

/* Loads a shot's syndrome into a lane. If `shot` is past the batch's last, the lane idles on an
 * empty syndrome. */
INLINE void start_shot(Thread *me, const Job *job, int lane, u32 shot) {
    const bool exists = shot < job->numbers.num_shots;
    me->idle |= (u32)!exists << 16 * lane;
    if (SHOT_PRIORS)
        summarize_own_priors(me, job, lane, priors_of(job, shot));
    FOR_OWN(me, check, 0, CHECKS) {
        const u32 inverted = TABLE_OF(job, u8, DETECTOR_OFFSET)[check / 8] >> check % 8 & 1;
        const u32 fired = exists ? event_of(job, shot, check) ^ inverted : 0;
        GLOBAL u32 *bits = SCRATCH(me, u32, RESIDUALS) + check;
        *bits = (*bits & ~LANE_FIELD(lane)) | (fired << SYNDROME_SHIFT | fired) << 16 * lane;
    }
    UNROLL_A_LITTLE
    FOR_OWN(me, position, 0, POSITIONS) {
        const scalar prior = SHOT_PRIORS
                                 ? lane_of(own_prior_at(job, priors_of(job, shot), position), 0)
                                 : TABLE_OF(job, scalar, PRIORS)[position];
        GLOBAL word *kept = SCRATCH(me, word, OWN_PRIORS) + position;
        if (SHOT_PRIORS)
            *kept = word_insert(*kept, lane, prior, 0);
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

INLINE void record_flip(const Job *job, GLOBAL u32 *record, u32 position) {
    record_observables(job, record, position);
    if (job->numbers.record.variables_at)
        flip_bit(record + job->numbers.record.variables_at,
                 TABLE_OF(job, u32, VARIABLES)[position]);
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
INLINE void end_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, bool solved,
                    bool is_outrun) {
    Lane state = chip->lanes[lane];
    GLOBAL u32 *record = record_of(job, state.history.shot);
    const qb_verdict verdict =
        qb_count_leg(&state.history, qb_rule_if_outrun(job->numbers.stop, is_outrun),
                     solved && !state.ruled_out, me->iterations_run[lane], state.flipped_class);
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
        const Lane start = {qb_history_at_start(chip->next_shot), 0, {0, 0}, 0, 0};
        state = start;
        start_shot(me, job, lane, state.history.shot);
    }
    start_leg(me, job, lane, qb_next_leg(job->numbers.stop, &state.history));
    if (me->index == 0)
        chip->lanes[lane] = state;
    global_barrier();
}
