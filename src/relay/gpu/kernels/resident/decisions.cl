/* The convergence test, which has two steps. Every iteration updates a short linear hash of the
 * unexplained checks, which threads compute from their registers. Only if the hash is 0, or the leg
 * is out of iterations, are the decisions settled and the unexplained checks found exactly. A
 * false match thus costs time and changes no answer. Finding them in every iteration measured 16%
 * slower on the gross code and 8% on [[72,12,6]]. */

/* Adds the change in this thread's decisions to chip->mismatch. Folding this into the variables'
 * loop measured 1% to 2% slower. */
INLINE void update_hash(Thread *me, LOCAL Chip *chip) {
    u32 sums[HASHES_PER_WORD] = {0}, hash = 0;
    UNROLL
    for (int round = 0; round < ROUNDS; round++)
        sums[round % HASHES_PER_WORD] ^=
            word_not_positive(me->posteriors[round]) & me->hashes[round / HASHES_PER_WORD];
    UNROLL
    for (int k = 0; k < HASHES_PER_WORD; k++)
        hash ^= sums[k] >> HASH_BITS * k;
    hash &= LANE_BITS * ((1U << HASH_BITS) - 1);
    xor_if(hash != me->hash, &chip->mismatch, hash ^ me->hash);
    me->hash = hash;
}

/* Counts an iteration, and posts what the group needs to tell whether a leg may be over. `useful`
 * has the iterations that each lane's leg may run before its chain is outrun. */
INLINE void post_progress(Thread *me, LOCAL Chip *chip, const u32 *useful) {
    u32 outrun = 0;
    if (EARLY_EXIT)
        update_hash(me, chip);
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        me->iterations_run[lane]++;
        me->iterations_left[lane]--;
        outrun |= (u32)(me->iterations_run[lane] > useful[lane]) << lane;
    }
    if (QB_TIMED && me->index == 0)
        chip->ledger.outrun = outrun;
}

/* Toggles one lane's residual at each of a variable's checks. */
INLINE void toggle_checks(LOCAL u32 *residuals, const Job *job, u32 position) {
    u32 pairs[HALVES(MAX_DEGREE)];
    UNROLL
    for (int k = 0; k < HALVES(MAX_DEGREE); k++)
        pairs[k] = TABLE_OF(job, u32, VARIABLE_CHECKS)[position * HALVES(MAX_DEGREE) + k];
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++) {
        const u32 check = pairs[k / 2] >> 16 * (k % 2) & 0xffff;
        if (k < MIN_DEGREE || check != QB_NO_ENTRY)
            local_xor(residuals + check / 32, 1U << check % 32);
    }
}

/* Reading another block's memory is slow, so the threads of such groups share the reads. Those of a
 * lone block each read it all, which needs no barrier. */
INLINE bool explains_syndrome(LOCAL Chip *chip, int lane) {
    const u32 first = BLOCKS > 1 ? index_in_block() : 0, step = BLOCKS > 1 ? BLOCK_THREADS : 1;
    u32 unexplained = 0;
    UNROLL_A_LITTLE
    for (u32 k = 4 * first; k < RESIDUAL_WORDS; k += 4 * step) {
        const FourWords four = *(LOCAL const FourWords *)(LEDGER(chip)->residuals[lane] + k);
        unexplained |= four.words[0] | four.words[1] | four.words[2] | four.words[3];
    }
#if BLOCKS > 1
    unexplained = any_in_block(unexplained);
#endif
    return !unexplained;
}

INLINE void settle_variable(LOCAL Chip *chip, const Job *job, u32 position, u32 lane, bool flips) {
    LOCAL Ledger *ledger = LEDGER(chip);
    const u32 weight = weight_at(job, SHOT_PRIORS ? ledger->history[lane].shot : 0, position),
              sign = flips ? 1 : ~0U;
    const u32 flipped_class = TABLE_OF(job, u32, CLASSES)[position];
    LOCAL Tally *tally = &ledger->tallies[lane];
    toggle_checks(ledger->residuals[lane], job, position);
    local_add(&tally->low_weights, sign * (weight & 0xffff));
    local_add(&tally->high_weights, sign * (weight >> 16));
    if (flipped_class)
        local_xor(&tally->classes, flipped_class);
#if SHOT_PRIORS
    if (qb_is_ruled_out(weight))
        local_add(&tally->ruled_out, sign);
#endif
}

/* Brings the residuals and tallies of the lanes in `lane_bits` up to date. Successive legs often
 * find much the same solution, so only the decisions that have changed are applied. */
INLINE void settle_decisions(Thread *me, LOCAL Chip *chip, const Job *job, u32 lane_bits) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++) {
        u32 decisions = 0;
        UNROLL
        for (int k = 0; k < 16; k++)
            if (16 * mask + k < ROUNDS)
                decisions |= word_not_positive(me->posteriors[16 * mask + k]) & LANE_BITS << k;
        const u32 changed = (decisions ^ me->settled[mask]) & lane_bits * 0xffff;
        me->settled[mask] ^= changed;
        FOR_EACH_BIT(me, mask, changed,
                     settle_variable(chip, job, position, lane, decisions >> bit & 1))
    }
}
