/* The variables' half of an iteration, and the convergence test. */

INLINE int degree_of(int round) {
    return round_starts[round + 1] - round_starts[round];
}

INLINE bool has_edge(const Thread *me, int slot) {
    return slot_threads[slot] == THREADS || me->index < slot_threads[slot];
}

INLINE word prior_of(const Thread *me, int round) {
    return word_spread(me->priors[round / LANES], round % LANES);
}

INLINE LOCAL word *message_of(const Thread *me, LOCAL Chip *chip, int slot) {
    /* Zero, but not to the compiler, which would keep every address unpacked and spill them. */
    const u32 zero = UNPACK_ONCE ? 0 : me->iterations_left[0] >> 31;
    const u32 offset = scale_half(me->addresses[slot / 2], slot % 2, sizeof(word) + zero);
    return (LOCAL word *)((LOCAL u8 *)chip->messages + offset);
}

/* Loads run LOOKAHEAD rounds ahead of stores. The compiler cannot arrange that, since it does not
 * know that no two edges share an address. */
INLINE void update_variables(Thread *me, LOCAL Chip *chip) {
    word messages[ROUNDS][MAX_DEGREE];
    LOCAL word *places[SLOTS];
    UNROLL
    for (int ahead = 0; ahead < ROUNDS + LOOKAHEAD; ahead++) {
        UNROLL
        for (int k = 0; k < MAX_DEGREE; k++)
            if (ahead < ROUNDS && k < degree_of(ahead)) {
                const int slot = round_starts[ahead] + k;
                places[slot] = message_of(me, chip, slot);
                messages[ahead][k] = load_if(has_edge(me, slot), places[slot]);
            }
        const int round = ahead - LOOKAHEAD;
        if (round < 0)
            continue;
        const word bias = bias_of(prior_of(me, round), me->gammas[round], me->posteriors[round]);
        me->posteriors[round] = exchange(bias, messages[round], degree_of(round));
        if (AVERAGING)
            me->averages[round] =
                drawn_toward(me->posteriors[round], me->averages[round], AVERAGE_SHARE);
        UNROLL
        for (int k = 0; k < MAX_DEGREE; k++)
            if (k < degree_of(round)) {
                const int slot = round_starts[round] + k;
                store_if(has_edge(me, slot), places[slot], messages[round][k]);
            }
    }
}

/* Makes one lane's messages to the checks the priors. */
INLINE void send_priors(const Thread *me, LOCAL Chip *chip, int lane) {
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        UNROLL
        for (int k = 0; k < MAX_DEGREE; k++)
            if (k < degree_of(round) && has_edge(me, round_starts[round] + k))
                store_lane(message_of(me, chip, round_starts[round] + k), lane,
                           lane_of(me->priors[round / LANES], round % LANES));
    }
}

/* Toggles a variable's checks in the given lanes, and returns the change in chip->unexplained. */
INLINE u32 toggle_checks(LOCAL Chip *chip, const Job *job, u32 position, u32 lanes) {
    u32 pairs[HALVES(MAX_DEGREE)], change = 0;
    UNROLL
    for (int k = 0; k < HALVES(MAX_DEGREE); k++)
        pairs[k] = TABLE_OF(job, u32, VARIABLE_ROWS)[position * HALVES(MAX_DEGREE) + k];
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++) {
        const u32 row = pairs[k / 2] >> 16 * (k % 2) & 0xffff;
        const bool exists = k < MIN_DEGREE || row != QB_NO_ROW;
        change += (exists ? lanes : 0) - 2 * (xor_if(exists, chip->residuals + row, lanes) & lanes);
    }
    return change;
}

/* Few decisions change in an iteration, so the residuals follow the changes alone. */
INLINE void track_decisions(Thread *me, LOCAL Chip *chip, const Job *job) {
    UNROLL
    for (int mask = 0; mask < MASKS; mask++) {
        u32 decisions = 0;
        UNROLL
        for (int bit = 0; bit < 16; bit++)
            if (16 * mask + bit < ROUNDS)
                decisions |= word_not_positive(me->posteriors[16 * mask + bit]) & LANE_BITS << bit;
        const u32 changed = decisions ^ me->decisions[mask];
        me->decisions[mask] = decisions;
        for (u32 pending = changed; pending;) {
            const u32 bit = take_round(&pending), lanes = changed >> bit & LANE_BITS;
            local_add(&chip->unexplained,
                      toggle_checks(chip, job, own(me, 16 * mask + bit), lanes));
        }
    }
}
