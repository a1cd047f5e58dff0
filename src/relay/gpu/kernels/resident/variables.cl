/* The variables' half of an iteration. */

#if HELD
TABLE u32 round_holes[HELD + 1] = {ROUND_HOLES};
#endif

INLINE int slots_in(int round) {
    return round_starts[round + 1] - round_starts[round];
}

INLINE bool has_edge(const Thread *me, int slot) {
    return slot_edges[slot] == THREADS ||
           (me->addresses[slot / 2] >> 16 * (slot % 2) & 0xffff) != QB_NO_ENTRY;
}

/* A zero that keeps addresses, priors and bits packed, unless there are registers to spare. */
INLINE u32 packing_zero(const Thread *me) {
    return UNPACK_ONCE ? 0 : opaque_zero(me);
}

/* The message of a held round's edge, or `otherwise` in a hole. */
INLINE word held_message(const Thread *me, int round, word otherwise) {
#if HELD
    if (round_holes[round] && (me->holes[round / 32] | packing_zero(me)) >> round % 32 & 1)
        return otherwise;
#endif
    return me->held[round];
}

INLINE word prior_of(const Thread *me, int round) {
    const word priors =
        kept_packed(me->priors[SHOT_PRIORS ? round : round / LANES], packing_zero(me));
    return SHOT_PRIORS ? priors : word_spread(priors, round % LANES);
}

/* Where one lane's prior for a round is held: a word of Thread's `priors`, and a lane of that. */
#define PRIOR_WORD(me, round) (me)->priors[SHOT_PRIORS ? (round) : (round) / LANES]
#define PRIOR_LANE(round, lane) (SHOT_PRIORS ? (lane) : (round) % LANES)

INLINE LOCAL word *message_of(const Thread *me, LOCAL Chip *chip, int slot) {
    return index_by_half(chip->messages, me->addresses[slot / 2], slot % 2,
                         packing_zero(me) * me->index);
}

/* The messages that a thread has loaded and not yet answered, and where they came from. */
typedef struct Loaded {
    word messages[ROUNDS][MAX_DEGREE];
    LOCAL word *places[SLOTS];
} Loaded;

INLINE void load_round(const Thread *me, LOCAL Chip *chip, int round, Loaded *loaded) {
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < slots_in(round)) {
            const int slot = round_starts[round] + k;
            loaded->places[slot] = message_of(me, chip, slot);
            loaded->messages[round][k] = load_if(has_edge(me, slot), loaded->places[slot]);
        }
}

INLINE void update_round(Thread *me, int round, Loaded *loaded) {
    const word gamma = kept_packed(me->gammas[round], COMPUTES_IN_FLOATS ? opaque_zero(me) : 0);
    const operand bias = bias_of(prior_of(me, round), gamma, me->posteriors[round]);
    word *messages = loaded->messages[round];
    if (round < HELD)
        messages[slots_in(round)] = held_message(me, round, 0);
    me->posteriors[round] = exchange(bias, messages, slots_in(round) + (round < HELD));
    if (round < HELD)
        me->held[round] = messages[slots_in(round)];
    if (AVERAGING)
        me->averages[round] = average_with(me->posteriors[round], me->averages[round]);
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < slots_in(round)) {
            const int slot = round_starts[round] + k;
            store_if(has_edge(me, slot), loaded->places[slot], messages[k]);
        }
}

/* Updates the thread's variables of the rounds from `first` to before `end`. Loads run LOOKAHEAD
 * rounds ahead of stores, to hide their latency. The compiler cannot arrange that itself, since it
 * does not know that no two edges share an address. Computing the biases among the checks' minima
 * measured only 1% faster.
 *
 * A macro takes the steps, because clang finds a loop over many rounds too large to unroll, and
 * then keeps none of the thread's state in registers. */
INLINE void update_variables(Thread *me, LOCAL Chip *chip, int first, int end) {
    Loaded loaded;
#define TAKE_STEP(step)                                                                            \
    if ((step) >= first && (step) < end)                                                           \
        load_round(me, chip, step, &loaded);                                                       \
    if ((step)-LOOKAHEAD >= first && (step)-LOOKAHEAD < end)                                       \
        update_round(me, (step)-LOOKAHEAD, &loaded);
    FOR_EACH_STEP(TAKE_STEP)
}
