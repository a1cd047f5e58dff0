/* The variables' half of an iteration. */

INLINE int degree_of(int round) {
    return round_starts[round + 1] - round_starts[round];
}

INLINE bool has_edge(const Thread *me, int slot) {
    return slot_threads[slot] == THREADS || me->index < slot_threads[slot];
}

INLINE word prior_of(const Thread *me, int round) {
    return SHOT_PRIORS ? me->priors[round] : word_spread(me->priors[round / LANES], round % LANES);
}

/* Where one lane's prior for a round is held: a word of Thread's `priors`, and a lane of that. */
#define PRIOR_WORD(me, round) (me)->priors[SHOT_PRIORS ? (round) : (round) / LANES]
#define PRIOR_LANE(round, lane) (SHOT_PRIORS ? (lane) : (round) % LANES)

INLINE LOCAL word *message_of(const Thread *me, LOCAL Chip *chip, int slot) {
    /* This is always zero, but without UNPACK_ONCE the compiler cannot tell. Otherwise it would
     * unpack every address once, before the loop, and spill them for lack of registers. */
    const u32 zero = UNPACK_ONCE ? 0 : me->iterations_left[0] >> 31;
    return index_by_half(chip->messages + zero * me->index, me->addresses[slot / 2], slot % 2,
                         sizeof(word));
}

/* Updates each of the thread's variables. Loads run LOOKAHEAD rounds ahead of stores, to hide their
 * latency. The compiler cannot arrange that itself, since it does not know that no two edges share
 * an address. Computing the biases before the preceding barrier measured no faster, because this
 * loop waits on memory. */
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

/* Sets one lane of every message to the checks to its variable's prior, as a new leg needs. */
INLINE void send_priors(const Thread *me, LOCAL Chip *chip, int lane) {
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        UNROLL
        for (int k = 0; k < MAX_DEGREE; k++)
            if (k < degree_of(round) && has_edge(me, round_starts[round] + k))
                store_lane(message_of(me, chip, round_starts[round] + k), lane,
                           lane_of(PRIOR_WORD(me, round), PRIOR_LANE(round, lane)));
    }
}
