/* The start and end of legs and shots. One lane goes through these steps while the other lane's
 * shot waits, and then both iterate on. All of a group's threads take the same branches around each
 * barrier. */

/* Resets a lane's messages to the priors and loads the gammas of the leg that follows `history`. A
 * barrier must come between this and the next iteration. */
INLINE void start_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, qb_history history) {
    const u32 leg = qb_next_leg(job->numbers.stop, &history);
    GLOBAL const word *table =
        TABLE_OF(job, word, GAMMAS) + (u64)leg * (PACKED(ROUNDS) * THREADS) + me->index;
    word gammas[PACKED(ROUNDS)];
    UNROLL
    for (int k = 0; k < PACKED(ROUNDS); k++)
        gammas[k] = HAS_MEMORY ? table[k * THREADS] : 0;
    me->iterations_left[lane] = qb_leg_iterations(job->numbers.stop, &history);
    me->iterations_run[lane] = 0;
    /* A shot's own priors are not there yet for its first leg, so start_shot sends them. */
    if (!SHOT_PRIORS || leg)
        send_priors(me, chip, job, lane, history.shot);
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        me->gammas[round] =
            word_insert(me->gammas[round], lane, gammas[round / LANES], round % LANES);
}

INLINE bool row_fired(const Job *job, u32 shot, u32 entry) {
    return entry != QB_NONE && shot < job->numbers.num_shots &&
           event_of(job, shot, entry & 0xffff) != entry / QB_ROW_INVERTED;
}

/* No decisions are settled yet, so the residuals are the syndrome. The first block writes them
 * itself, because exchange_arrive passes on only a block's writes to its own memory. */
INLINE void load_residuals(const Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    LOCAL u8 *bytes = (LOCAL u8 *)chip->ledger.residuals[lane];
    if (me->index >= BLOCK_THREADS || shot >= job->numbers.num_shots)
        return;
    for (u32 k = me->index; k < SHOT_BYTES; k += BLOCK_THREADS) {
        const u32 real_bits = k < NUM_CHECKS / 8 ? 0xff : (1U << NUM_CHECKS % 8) - 1;
        bytes[k] = (events_of(job, shot)[k] ^ TABLE_OF(job, u8, DETECTOR_OFFSET)[k]) & real_bits;
    }
}

INLINE void load_own_priors(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    GLOBAL const u32 *row = priors_of(job, shot);
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        PRIOR_WORD(me, round) =
            word_insert(PRIOR_WORD(me, round), lane, own_prior_at(job, row, own(me, round)), 0);
    send_priors(me, chip, job, lane, shot);
}

/* Loads a shot's syndrome into a lane. If `shot` is past the batch's last, the lane idles on an
 * empty syndrome. */
INLINE void start_shot(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    const u32 lane_bit = 1U << 16 * lane;
    if (SHOT_PRIORS)
        load_own_priors(me, chip, job, lane, shot);
    me->hash &= ~LANE_FIELD(lane);
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++) {
        const u32 entry = TABLE_OF(job, u32, ROWS)[own(me, round)];
        const bool fired = row_fired(job, shot, entry);
        me->hash ^= (fired ? lane_bit : 0) * (entry % QB_ROW_INVERTED >> 16);
        me->seeds[round] =
            word_insert(me->seeds[round], lane, MESSAGE_LIMIT | (fired ? SIGN_BITS : 0), 0);
    }
    load_residuals(me, chip, job, lane, shot);
    if (me->index == 0) {
        const Tally empty = {0};
        chip->ledger.tallies[lane] = empty;
    }
    /* This must not be cleared before the last barrier. The compiler may widen end_leg's reads to
     * cover it, which NVIDIA's racecheck would report as a race. */
    if (index_in_block() == 0)
        chip->mismatch &= ~LANE_FIELD(lane);
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        const word priors = PRIOR_WORD(me, round);
        me->posteriors[round] =
            word_insert(me->posteriors[round], lane, priors, PRIOR_LANE(round, lane));
        if (AVERAGING)
            me->averages[round] =
                word_insert(me->averages[round], lane, priors, PRIOR_LANE(round, lane));
    }
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->settled[mask] &= ~LANE_FIELD(lane);
    if (shot >= job->numbers.num_shots) {
        me->idle |= lane_bit;
        /* The other lane's shot ends before this runs out. */
        me->iterations_left[lane] = 0x7fffffff;
    }
}

INLINE void keep_decisions(Thread *me, const Job *job, int lane, u32 shot) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        me->best[mask] =
            (me->best[mask] & ~LANE_FIELD(lane)) | (me->settled[mask] & LANE_FIELD(lane));
    if (!job->numbers.record.posteriors_at)
        return;
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        record_posterior(job, record_of(job, shot), own(me, round),
                         AVERAGING ? me->averages[round] : me->posteriors[round], lane);
}

/* Returns a lane's next shot, or num_shots for none. A group that has spent its budget of
 * iterations finishes the shots that it holds and takes no more, which ends the launch. */
INLINE u32 next_shot(LOCAL Chip *chip, const Job *job, u32 iterations) {
    const u32 spent = chip->ledger.spent + iterations;
    chip->ledger.spent = spent;
    return spent / LANES < job->numbers.budget ? take_shot(job) : job->numbers.num_shots;
}

INLINE LOCAL u32 *flips_at(LOCAL Chip *chip, u32 lane, u32 index) {
    return in_block(chip, index % BLOCKS)->flips[lane] + index / BLOCKS;
}

INLINE void record_flip(LOCAL Chip *chip, const Job *job, u32 shot, u32 lane, u32 position) {
    const u32 variable = TABLE_OF(job, u32, VARIABLES)[position];
    record_observables(job, record_of(job, shot), position);
    if (job->numbers.record.variables_at)
        local_or(flips_at(chip, lane, variable / 32), 1U << variable % 32);
}

INLINE void record_variables(const Thread *me, LOCAL Chip *chip, const Job *job, int lane,
                             u32 shot) {
    GLOBAL volatile u32 *words = record_of(job, shot) + job->numbers.record.variables_at;
    for (u32 k = me->index; job->numbers.record.variables_at && k < (NUM_VARIABLES + 31) / 32;
         k += THREADS) {
        words[k] = *flips_at(chip, lane, k);
        *flips_at(chip, lane, k) = 0;
    }
}

INLINE void end_shot(const Thread *me, LOCAL Chip *chip, const Job *job, int ended,
                     qb_history *history, u32 next) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++)
        if (records_flips(job))
            FOR_EACH_BIT(me, mask, me->best[mask] & LANE_FIELD(ended),
                         record_flip(chip, job, history->shot, lane, position))
    if (me->index != 0)
        return;
    record_end(job, history);
    *history = qb_history_at_start(next);
}

/* Ends a lane's leg and starts its next. Every thread updates a copy of the lane's history, which
 * saves the barrier that sharing one result would need. Returns whether the shot has ended. */
INLINE bool end_leg(Thread *me, LOCAL Chip *chip, const Job *job, int lane, bool solved) {
    LOCAL Ledger *ledger = LEDGER(chip);
    qb_history history = ledger->history[lane];
    const Tally tally = ledger->tallies[lane];
#if SHOT_PRIORS
    solved &= !tally.ruled_out;
#endif
    const qb_stop_rule rule =
        qb_rule_if_outrun(job->numbers.stop, QB_TIMED && ledger->outrun >> lane & 1);
    const u32 iterations = QB_TIMED ? me->iterations_run[lane]
                                    : qb_leg_iterations(rule, &history) - me->iterations_left[lane];
    const qb_verdict verdict = qb_count_leg(&history, rule, solved, iterations, tally.classes);
    /* The next shot is asked for first, so that starting the leg hides the wait for the counter. */
    const u32 next = verdict.last && me->index == 0 ? next_shot(chip, job, history.iterations) : 0;
    start_leg(me, chip, job, lane, verdict.last ? qb_history_at_start(0) : history);
    const u64 weight = ((u64)tally.high_weights << 16) + tally.low_weights;
    if (qb_becomes_answer(&history, verdict, weight, tally.classes))
        keep_decisions(me, job, lane, history.shot);
    if (verdict.last)
        end_shot(me, chip, job, lane, &history, next);
    if (me->index == 0)
        ledger->next_history[lane] = history;
    return verdict.last;
}

/* Returns a bit for each lane whose leg may be over, because its hash is 0 or it has no iterations
 * left. The whole group waits on this in every iteration, so one addition tests both lanes: a
 * lane's field has at most 15 bits, and adding 0x7fff carries into the 16th unless the field is 0.
 * Vector instructions measured 3% to 4% slower here. */
INLINE u32 suspect_lanes(const Thread *me, LOCAL const Chip *chip) {
    u32 running = 0, mismatch = 0;
    UNROLL
    for (u32 block = 0; block < BLOCKS; block++)
        mismatch ^= in_block(chip, block)->mismatch;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        running |= me->iterations_left[lane] ? LANE_FIELD(lane) : 0;
    const u32 going_on = ((EARLY_EXIT ? mismatch : LANE_BITS) & running) | me->idle;
    return ~(going_on + 0x7fff7fff) >> 15 & LANE_BITS;
}

/* Ends the leg of each suspect lane that is solved or out of iterations. Both barriers must stay
 * outside the branches, or PoCL compiles the kernel wrongly. */
INLINE void end_legs(Thread *me, LOCAL Chip *chip, const Job *job, u32 suspects) {
    LOCAL Ledger *ledger = LEDGER(chip);
    settle_decisions(me, chip, job, suspects);
    group_barrier();
    bool leg_ended[LANES], shot_ended[LANES];
    u32 shots[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        shots[lane] = ledger->history[lane].shot;
        const bool is_suspect = suspects & LANE_FIELD(lane);
        const bool solved = is_suspect && explains_syndrome(chip, lane);
        leg_ended[lane] = solved || (is_suspect && !me->iterations_left[lane]);
        shot_ended[lane] = leg_ended[lane] && end_leg(me, chip, job, lane, solved);
    }
    group_barrier();
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        if (shot_ended[lane]) {
            record_variables(me, chip, job, lane, shots[lane]);
            start_shot(me, chip, job, lane, ledger->next_history[lane].shot);
        }
        if (leg_ended[lane] && me->index == 0)
            chip->ledger.history[lane] = chip->ledger.next_history[lane];
    }
#if SHOT_PRIORS
    group_barrier(); /* The next iteration reads the messages that start_shot has sent. */
#endif
}
