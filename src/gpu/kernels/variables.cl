/* The variables' half of an iteration, and the convergence test. */

/* A bias and this many fixed-point messages still sum to at most 2048. */
#define MOST_EXACT_TERMS 11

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

INLINE word bias_of(const Thread *me, int round) {
    const word prior = prior_of(me, round), gamma = me->gammas[round];
    if (!HAS_MEMORY)
        return prior;
    const word memory = clamp_magnitude(me->posteriors[round], POSTERIOR_LIMIT);
#if LANES == 2
    return word_add(prior, multiply(gamma, word_subtract(memory, prior)));
#else
    return word_add(multiply(word_subtract(ONE, gamma), prior), multiply(gamma, memory));
#endif
}

#if LANES == 2
/* A total past 1024 saturates every message and the posterior, so it can stop there. */
INLINE float sum_widely(word bias, const word *messages, int degree, int lane) {
    float total = word_to_float(bias, lane);
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            total += word_to_float(messages[k], lane);
    return total > 1024 ? 1024 : total < -1024 ? -1024 : total;
}

/* Replaces each message by the bias plus the others, and returns the sum of all. */
INLINE word exchange(word bias, word *messages, int degree) {
    word total = bias;
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            total = word_add(total, messages[k]);
    if (degree > MOST_EXACT_TERMS)
        total = word_from_floats(sum_widely(bias, messages, degree, 0),
                                 sum_widely(bias, messages, degree, 1));
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            messages[k] = word_subtract(total, messages[k]);
    return total;
}
#else
/* The same, in the reference's order of operations. */
INLINE word exchange(word bias, word *messages, int degree) {
    word before[MAX_DEGREE], total = bias, after = 0;
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree) {
            before[k] = total;
            total = word_add(total, messages[k]);
        }
    UNROLL
    for (int k = MAX_DEGREE - 1; k >= 0; k--)
        if (k < degree) {
            const word received = messages[k];
            messages[k] = k == degree - 1 ? before[k] : word_add(before[k], after);
            after = k == degree - 1 ? received : word_add(after, received);
        }
    return total;
}
#endif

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
        me->posteriors[round] = exchange(bias_of(me, round), messages[round], degree_of(round));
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
                ((LOCAL scalar *)message_of(me, chip, round_starts[round] + k))[lane] =
                    lane_of(me->priors[round / LANES], round % LANES);
    }
}

/* Toggles a variable's checks in the given lanes, and returns the change in chip->unexplained. */
INLINE u32 toggle_checks(LOCAL Chip *chip, const Job *job, u32 position, u32 lanes) {
    u32 pairs[HALVES(MAX_DEGREE)], change = 0;
    UNROLL
    for (int k = 0; k < HALVES(MAX_DEGREE); k++)
        pairs[k] = job->variable_rows[position * HALVES(MAX_DEGREE) + k];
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
