/* The variables' half of an iteration, for one tile. */

#define CHECKS_AT_ONCE 6
#define LIST_WORDS(degree) ((degree) / 2 + 1)

/* A thread's copy of what device memory holds for one variable. */
typedef struct Variable {
    /* The list has entries of 16 bits: the degree, and then the word of each message. */
    u32 list[LIST_WORDS(MAX_DEGREE)];
    word posterior, prior, gammas[LANES];
} Variable;

/* Loads the variable at `position`, unless that is past the tile's end. Its list is read only as
 * far as `highest_degree` needs. Degrees fall within a tile, so the degree of a thread's present
 * variable is a bound for its next. */
INLINE void fetch(Variable *variable, const Thread *me, const Job *job, u32 position, u32 end,
                  int highest_degree) {
    if (position >= end)
        return;
    UNROLL
    for (int k = 0; k < LIST_WORDS(MAX_DEGREE); k++)
        if (k < LIST_WORDS(highest_degree))
            variable->list[k] = (TABLE_OF(job, u32, LISTS) + (u64)k * POSITIONS)[position];
    variable->posterior = SCRATCH(me, word, POSTERIORS)[position];
    variable->prior = SHOT_PRIORS ? SCRATCH(me, word, OWN_PRIORS)[position]
                                  : TABLE_OF(job, scalar, PRIORS)[position];
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (HAS_MEMORY)
            variable->gammas[lane] = me->gammas[lane][position];
}

INLINE operand bias_for(const Variable *variable) {
    return bias_of(SHOT_PRIORS ? variable->prior : word_spread(variable->prior, 0),
                   word_insert(variable->gammas[0], 1, variable->gammas[LANES - 1], 0),
                   variable->posterior);
}

INLINE word update_listed(LOCAL Chip *chip, const Variable *variable, int degree) {
    word messages[MAX_DEGREE];
    LOCAL word *places[MAX_DEGREE];
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree) {
            places[k] = index_by_half(chip->messages, variable->list[(k + 1) / 2], (k + 1) % 2, 0);
            messages[k] = *places[k];
        }
    const word total = exchange(bias_for(variable), messages, degree);
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            *places[k] = messages[k];
    return total;
}

/* Does what `exchange` does, for a variable with too many edges to hold in registers. An edge's
 * entry in WIDE_EDGES has its message's word in the low half, and in the high half a spare word in
 * which floats keep a partial sum. */
INLINE word update_wide(LOCAL Chip *chip, const Job *job, word bias, u32 position) {
    GLOBAL const u32 *starts = TABLE_OF(job, u32, EDGE_STARTS) + position;
    GLOBAL const u32 *entries = TABLE_OF(job, u32, WIDE_EDGES) + starts[0];
    const u32 degree = starts[1] - starts[0];
    LOCAL word *words = chip->messages;
#if LANES == 2
    float sums[2] = {word_to_float(bias, 0), word_to_float(bias, 1)};
    for (u32 k = 0; k < degree; k++) {
        sums[0] += word_to_float(words[entries[k] & 0xffff], 0);
        sums[1] += word_to_float(words[entries[k] & 0xffff], 1);
    }
    const word total = word_from_floats(saturated(sums[0]), saturated(sums[1]));
    for (u32 k = 0; k < degree; k++)
        words[entries[k] & 0xffff] = word_subtract(total, words[entries[k] & 0xffff]);
#else
    word total = bias, after = 0;
    for (u32 k = 0; k < degree; k++) {
        words[entries[k] >> 16] = total;
        total = word_add(total, words[entries[k] & 0xffff]);
    }
    for (u32 k = degree; k-- > 0;) {
        const word received = words[entries[k] & 0xffff];
        words[entries[k] & 0xffff] = word_add(words[entries[k] >> 16], after);
        after = word_add(after, received);
    }
#endif
    return total;
}

/* Adds an amount, which may be negative, to a 64-bit sum, using only 32-bit atomics. */
INLINE void add_weight(LOCAL u32 *sum, u64 amount) {
    const u32 low = (u32)amount, before = local_add(sum, low);
    local_add(sum + 1, (u32)(amount >> 32) + (before + low < before));
}

/* Updates the residuals, the weight and the class for a variable whose decision has changed in the
 * lanes of `changed`. Few decisions change in an iteration, so this is cheaper than computing those
 * anew. */
INLINE void track_change(const Thread *me, LOCAL Chip *chip, const Job *job, u32 position,
                         u32 changed, u32 flipped) {
    GLOBAL const u32 *starts = TABLE_OF(job, u32, EDGE_STARTS) + position;
    const u64 usual_weight = SHOT_PRIORS ? 0 : weight_at(job, 0, position);
    const u32 flipped_class = TABLE_OF(job, u32, CLASSES)[position], end = starts[1];
    /* Several checks are loaded before any is toggled, because a load that follows an atomic
     * operation would wait for it. */
    for (u32 first = starts[0]; first < end; first += CHECKS_AT_ONCE) {
        u32 checks[CHECKS_AT_ONCE];
        UNROLL
        for (int k = 0; k < CHECKS_AT_ONCE; k++)
            checks[k] = first + k < end ? TABLE_OF(job, u32, EDGE_CHECKS)[first + k] : QB_NONE;
        UNROLL
        for (int k = 0; k < CHECKS_AT_ONCE; k++)
            if (checks[k] != QB_NONE)
                global_xor(SCRATCH(me, u32, RESIDUALS) + checks[k], changed);
    }
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (changed & LANE_FIELD(lane)) {
            const u64 weight = SHOT_PRIORS
                                   ? weight_at(job, chip->lanes[lane].history.shot, position)
                                   : usual_weight;
            add_weight(chip->lanes[lane].weight, flipped & LANE_FIELD(lane) ? weight : -weight);
            if (SHOT_PRIORS && qb_is_ruled_out((u32)weight))
                local_add(&chip->lanes[lane].ruled_out, flipped & LANE_FIELD(lane) ? 1 : ~0U);
            xor_if(flipped_class != 0, &chip->lanes[lane].flipped_class, flipped_class);
        }
}

/* Updates the thread's variables in a tile. The caller has already fetched the first into
 * `variable`, and each update fetches the next. Fetching two or three ahead takes more registers
 * and measured no faster. */
INLINE void update_variables(const Thread *me, LOCAL Chip *chip, const Job *job, qb_tile tile,
                             Variable *variable) {
    FOR_OWN(me, position, tile.first_position, tile.end_position) {
        const u32 was_flipped = word_not_positive(variable->posterior);
        word posterior = 0;
        switch (variable->list[0] & 0xffff) {
#define UPDATE(degree)                                                                             \
    case degree:                                                                                   \
        posterior = degree == QB_WIDE                                                              \
                        ? update_wide(chip, job, word_of(bias_for(variable)), position)            \
                        : update_listed(chip, variable, degree);                                   \
        SCRATCH(me, word, POSTERIORS)[position] = posterior;                                       \
        fetch(variable, me, job, position + THREADS, tile.end_position, degree);                   \
        break;
            FOR_EACH_DEGREE(UPDATE)
        }
        GLOBAL word *average = SCRATCH(me, word, AVERAGES) + position;
        if (AVERAGING)
            *average = average_with(posterior, *average);
        const u32 flipped = word_not_positive(posterior);
        const u32 changed = (flipped ^ was_flipped) & LANE_BITS;
        if (changed)
            track_change(me, chip, job, position, changed, flipped);
    }
}

/* Prefetches a tile's posteriors, which are the part of it least likely to be in a cache. This
 * measured 3% to 8% faster on an H200. */
INLINE void prefetch_posteriors(const Thread *me, qb_tile tile) {
    const u32 line = 128 / sizeof(word);
    for (u32 position = tile.first_position + line * me->index; position < tile.end_position;
         position += line * THREADS)
        prefetch_line(SCRATCH(me, word, POSTERIORS) + position);
}
