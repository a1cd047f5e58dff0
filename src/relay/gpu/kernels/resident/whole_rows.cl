/* The checks' half of an iteration, for rows that stay in local memory.
 * src/relay/gpu/resident/whole_rows.h explains bands and siblings.
 *
 * A thread runs min-sum in place on a check's row, a quad of four
 * messages at a time. A first sweep over the row finds the two smallest of the quads' minima, and a
 * second sweep writes the answers. */

/* Rows that one warp handles together are padded to the longest of them. A Fill says what is known
 * of one quad at compile time: its first `certain` words are messages in every such row, and its
 * words from `possible` on are padding in every such row. */
typedef struct Fill {
    int certain, possible;
} Fill;

INLINE word least_of_pair(const word *quad, int first, Fill fill) {
    return first + 1 < fill.possible ? word_least(quad[first], quad[first + 1]) : quad[first];
}

INLINE word least_of_quad(const word *quad, Fill fill) {
    const word low = least_of_pair(quad, 0, fill);
    return fill.possible > 2 ? word_least(low, least_of_pair(quad, 2, fill)) : low;
}

INLINE void absorb_quad(Minima *minima, const word *quad, Fill fill) {
    absorb(minima, least_of_quad(quad, fill));
    minima->parity ^= quad[0] ^ quad[1] ^ quad[2] ^ quad[3];
}

INLINE void answer_quad(word *answers, const word *quad, Fill fill, Minima minima, word scale) {
    /* `outside` is the smallest magnitude in the other quads. This quad's minimum, capped at
     * `second`, equals one of the row's two minima, and the xor leaves the other one. */
    const word second = minima.second & ~SIGN_BITS;
    const word outside = word_least(least_of_quad(quad, fill), second) ^ minima.smallest ^ second;
    const word beyond_pair[2] = {
        fill.possible > 2 ? word_least(outside, least_of_pair(quad, 2, fill)) : outside,
        word_least(outside, least_of_pair(quad, 0, fill))};
    UNROLL
    for (int k = 0; k < 4; k++) {
        word answer = beyond_pair[k / 2];
        if ((k ^ 1) < fill.possible)
            answer = word_least(answer, quad[k ^ 1]);
        if (!LEAST_MULTIPLIES_SIGNS)
            answer |= (minima.parity ^ quad[k]) & SIGN_BITS;
        answer = scaled(scale, answer);
        const bool padding = k >= fill.possible || (k >= fill.certain && quad[k] == PADDING);
        answers[k] = padding ? PADDING : answer;
    }
}

INLINE Fill fill_of(int quad, int shortest, int longest) {
    const Fill fill = {shortest - 4 * quad, longest - 4 * quad};
    return fill;
}

TABLE int held_starts[ROW_ROUNDS + 1] = {HELD_STARTS};

/* The edges that a thread holds for its row of a round count as further quads of that row. */
INLINE Fill held_fill(int round, int q) {
    const int count = held_starts[round + 1] - held_starts[round];
    return fill_of(q, count, count);
}

INLINE void load_held_quad(word *quad, const Thread *me, int round, int q) {
    UNROLL
    for (int k = 0; k < 4; k++)
        quad[k] = k < held_fill(round, q).possible
                      ? held_message(me, held_starts[round] + 4 * q + k, PADDING)
                      : PADDING;
}

INLINE void absorb_held(Minima *minima, const Thread *me, int round) {
    UNROLL
    for (int q = 0; q < HELD_QUADS; q++)
        if (held_fill(round, q).possible > 0) {
            word quad[4];
            load_held_quad(quad, me, round, q);
            absorb_quad(minima, quad, held_fill(round, q));
        }
}

INLINE void answer_held(Thread *me, int round, Minima minima, word scale) {
    UNROLL
    for (int q = 0; q < HELD_QUADS; q++) {
        word quad[4], answers[4];
        load_held_quad(quad, me, round, q);
        answer_quad(answers, quad, held_fill(round, q), minima, scale);
        UNROLL
        for (int k = 0; k < 4; k++)
            if (k < held_fill(round, q).possible)
                me->held[held_starts[round] + 4 * q + k] = answers[k];
    }
}

/* Updates one row. Its last KEPT_QUADS quads stay in registers between the two sweeps, and any
 * before them are read twice. Saving registers by pairing the messages anew in the second sweep
 * measured 4% slower. */
INLINE void update_row(Thread *me, int round, LOCAL word *row, int shortest, int longest, word seed,
                       word scale) {
    const int quads = (longest + 3) / 4, reread = quads > KEPT_QUADS ? quads - KEPT_QUADS : 0;
    const Fill reread_fill = {shortest >= 4 * reread ? 4 : 0, 4};
    Minima minima = {word_magnitude(seed), word_magnitude(seed), seed};
    word quad[4], answers[4], kept[KEPT_QUADS][4];
    absorb_held(&minima, me, round);
    UNROLL_A_LITTLE
    for (int q = 0; q < reread; q++) {
        load_quad(quad, row + 4 * q);
        absorb_quad(&minima, quad, reread_fill);
    }
    UNROLL
    for (int k = 0; k < KEPT_QUADS; k++)
        if (reread + k < quads) {
            load_quad(kept[k], row + 4 * (reread + k));
            absorb_quad(&minima, kept[k], fill_of(reread + k, shortest, longest));
        }
    UNROLL
    for (int k = 0; k < KEPT_QUADS; k++)
        if (reread + k < quads) {
            answer_quad(answers, kept[k], fill_of(reread + k, shortest, longest), minima, scale);
            store_quad(row + 4 * (reread + k), answers);
        }
    UNROLL_A_LITTLE
    for (int q = 0; q < reread; q++) {
        load_quad(quad, row + 4 * q);
        answer_quad(answers, quad, reread_fill, minima, scale);
        store_quad(row + 4 * q, answers);
    }
    answer_held(me, round, minima, scale);
}

#define IN_BAND(first_thread, threads)                                                             \
    ((threads) == BLOCK_THREADS || index_in_block() - (first_thread) < (threads))
#define ROW_IN_BAND(chip, first_thread, first_word, stride)                                        \
    ((chip)->messages + (first_word) + (index_in_block() - (first_thread)) * (stride))

#if SIBLINGS
TABLE int sibling_starts[ROW_ROUNDS + 1] = {SIBLING_STARTS};

/* The smaller magnitude, with the product of the signs. */
INLINE word signed_least(word a, word b) {
    return word_least(a, b) | (LEAST_MULTIPLIES_SIGNS ? 0 : (a ^ b) & SIGN_BITS);
}

INLINE word least_of_row(const Thread *me, int round, LOCAL const word *row, int longest) {
    word least = me->seeds[round];
    UNROLL
    for (int k = 0; k < 4 * HELD_QUADS; k++)
        if (k < held_fill(round, 0).possible)
            least = signed_least(least, held_message(me, held_starts[round] + k, PADDING));
    UNROLL_A_LITTLE
    for (int q = 0; q < (longest + 3) / 4; q++) {
        word quad[4];
        load_quad(quad, row + 4 * q);
        least = signed_least(
            least, signed_least(signed_least(quad[0], quad[1]), signed_least(quad[2], quad[3])));
    }
    return least;
}

/* Has each row post for its siblings, and then takes what they posted into the row's seed. */
INLINE void hear_siblings(const Thread *me, LOCAL Chip *chip, const Job *job, word *seeds) {
    u32 pairs[HALVES(SIBLINGS)];
    UNROLL
    for (int k = 0; k < HALVES(SIBLINGS); k++)
        pairs[k] = TABLE_OF(job, u32, SIBLINGS)[own(me, k) + opaque_zero(me)];
#define POST_BAND(round, first_thread, threads, first_word, stride, shortest, longest,             \
                  has_siblings)                                                                    \
    if ((has_siblings) && IN_BAND(first_thread, threads))                                          \
        chip->posted[(round)*BLOCK_THREADS + index_in_block()] =                                   \
            least_of_row(me, round, ROW_IN_BAND(chip, first_thread, first_word, stride), longest);
    FOR_EACH_BAND(POST_BAND)
    exchange_barrier();
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++) {
        UNROLL
        for (int k = 0; k < MOST_SIBLINGS; k++) {
            const int step = sibling_starts[round] + k;
            if (step >= sibling_starts[round + 1])
                continue;
            const u32 entry = pairs[step / 2] >> 16 * (step % 2) & 0xffff;
            LOCAL const word *posted = chip->posted + entry % (1 << QB_SIBLING_ROW_BITS);
            const word heard = entry == QB_NO_ENTRY
                                   ? MESSAGE_LIMIT
                                   : *in_block(posted, entry >> QB_SIBLING_ROW_BITS);
            seeds[round] = signed_least(seeds[round], heard);
        }
    }
}
#else
/* A block must not post its progress anew while another may still be reading the last. */
INLINE void hear_siblings(const Thread *me, LOCAL Chip *chip, const Job *job, word *seeds) {
    if (BLOCKS > 1)
        exchange_barrier();
}
#endif

INLINE void update_checks(Thread *me, LOCAL Chip *chip, const Job *job) {
    const word scale = current_scale(TABLE_OF(job, word, SCALES), me->iterations_run);
    word seeds[ROW_ROUNDS];
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++)
        seeds[round] = me->seeds[round];
    hear_siblings(me, chip, job, seeds);
#define UPDATE_BAND(round, first_thread, threads, first_word, stride, shortest, longest,           \
                    has_siblings)                                                                  \
    if (IN_BAND(first_thread, threads))                                                            \
        update_row(me, round, ROW_IN_BAND(chip, first_thread, first_word, stride), shortest,       \
                   longest, seeds[round], scale);
    FOR_EACH_BAND(UPDATE_BAND)
}

INLINE void set_up_rows(Thread *me, LOCAL Chip *chip, const Job *job) {
    for (u32 k = index_in_block(); k < MESSAGE_WORDS; k += BLOCK_THREADS)
        chip->messages[k] = PADDING;
    UNROLL
    for (int k = 0; k < (HELD + 31) / 32; k++)
        me->holes[k] = TABLE_OF(job, u32, HOLES)[own(me, k)];
}

/* Sets one lane of every message to the checks to its variable's prior, as a new leg needs. */
INLINE void send_priors(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        if (round < HELD)
            me->held[round] =
                word_insert(me->held[round], lane, PRIOR_WORD(me, round), PRIOR_LANE(round, lane));
        UNROLL
        for (int k = 0; k < MAX_DEGREE; k++)
            if (k < slots_in(round) && has_edge(me, round_starts[round] + k))
                store_lane(message_of(me, chip, round_starts[round] + k), lane,
                           lane_of(PRIOR_WORD(me, round), PRIOR_LANE(round, lane)));
    }
}

/* Runs an iteration. */
INLINE void pass_messages(Thread *me, LOCAL Chip *chip, const Job *job, const u32 *useful) {
    update_checks(me, chip, job);
    block_barrier();
    update_variables(me, chip, 0, ROUNDS);
    post_progress(me, chip, useful);
    exchange_barrier();
}
