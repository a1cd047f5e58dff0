/* The checks' half of an iteration, for rows that stay in local memory.
 * src/relay/gpu/resident/whole_rows.h explains bands and siblings.
 *
 * A thread runs min-sum in place on a check's row, in two sweeps of a quad of four messages at a
 * time. A message's answer is the least of the others in its pair, the other pair of its quad, and
 * all that is outside the quad. That takes three minima a message. */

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

INLINE word parity_of_quad(const word *quad) {
    return quad[0] ^ quad[1] ^ quad[2] ^ quad[3];
}

/* Returns the answer, unless the message is padding, which must stay so. With signed minima the
 * comparisons are what a row waits for, so a product with 0 turns the padding into a NaN instead,
 * and minima pass over that too. */
INLINE word unless_padding(word message, word answer) {
#if LEAST_MULTIPLIES_SIGNS && LANES == 2
    return word_multiply_add(message, 0, answer);
#else
    return message == PADDING ? PADDING : answer;
#endif
}

/* `outside` is the least of the seed and the row's other quads, and `parity` the whole row's. */
INLINE void answer_quad(word *answers, const word *quad, Fill fill, word outside, word parity,
                        word scale) {
    const word beyond_pair[2] = {
        fill.possible > 2 ? word_least(outside, least_of_pair(quad, 2, fill)) : outside,
        word_least(outside, least_of_pair(quad, 0, fill))};
    UNROLL
    for (int k = 0; k < 4; k++) {
        word answer = beyond_pair[k / 2];
        if ((k ^ 1) < fill.possible)
            answer = word_least(answer, quad[k ^ 1]);
        if (!LEAST_MULTIPLIES_SIGNS)
            answer |= (parity ^ quad[k]) & SIGN_BITS;
        answer = scaled(scale, answer);
        answers[k] = k >= fill.possible ? PADDING
                     : k < fill.certain ? answer
                                        : unless_padding(quad[k], answer);
    }
}

INLINE Fill fill_of(int quad, int shortest, int longest) {
    const Fill fill = {shortest - 4 * quad, longest - 4 * quad};
    return fill;
}

TABLE int held_starts[ROW_ROUNDS + 1] = {HELD_STARTS};

INLINE int held_in(int round) {
    return held_starts[round + 1] - held_starts[round];
}

/* The part of a row that stays in registers between the sweeps. Its first HELD_QUADS quads are the
 * edges that the thread holds for that round's row, and the rest are at `words`. */
typedef struct Kept {
    int round;
    LOCAL word *words;
    int shortest, longest; /* The rows' lengths from `words` on. */
} Kept;

INLINE Fill kept_fill(Kept kept, int q) {
    return q < HELD_QUADS ? fill_of(q, held_in(kept.round), held_in(kept.round))
                          : fill_of(q - HELD_QUADS, kept.shortest, kept.longest);
}

INLINE void load_kept_quad(word *quad, const Thread *me, Kept kept, int q) {
    if (q >= HELD_QUADS)
        load_quad(quad, kept.words + 4 * (q - HELD_QUADS));
    UNROLL
    for (int k = 0; k < 4; k++)
        if (q < HELD_QUADS)
            quad[k] = k < kept_fill(kept, q).possible
                          ? held_message(me, held_starts[kept.round] + 4 * q + k, PADDING)
                          : PADDING;
}

INLINE void store_kept_quad(Thread *me, Kept kept, int q, const word *answers) {
    if (q >= HELD_QUADS)
        store_quad(kept.words + 4 * (q - HELD_QUADS), answers);
    UNROLL
    for (int k = 0; k < 4; k++)
        if (q < HELD_QUADS && k < kept_fill(kept, q).possible)
            me->held[held_starts[kept.round] + 4 * q + k] = answers[k];
}

/* Answers the kept quads. `minima` comes with the rest of the row, and takes these in too. The
 * first sweep finds the least before each quad, and the second, going back, the least after it. */
INLINE void update_kept(Thread *me, Kept kept, Minima *minima, word scale) {
    word quads[HELD_QUADS + KEPT_QUADS][4], before[HELD_QUADS + KEPT_QUADS], answers[4];
    word so_far = minima->smallest;
    UNROLL
    for (int q = 0; q < HELD_QUADS + KEPT_QUADS; q++)
        if (kept_fill(kept, q).possible > 0) {
            load_kept_quad(quads[q], me, kept, q);
            before[q] = so_far;
            so_far = least_magnitude(so_far,
                                     word_magnitude(least_of_quad(quads[q], kept_fill(kept, q))));
            minima->parity ^= parity_of_quad(quads[q]);
        }
    word after = PADDING;
    bool is_last = true;
    UNROLL
    for (int q = HELD_QUADS + KEPT_QUADS - 1; q >= 0; q--) {
        const Fill fill = kept_fill(kept, q);
        if (fill.possible <= 0)
            continue;
        const word least = word_magnitude(least_of_quad(quads[q], fill));
        answer_quad(answers, quads[q], fill,
                    is_last ? before[q] : least_magnitude(before[q], after), minima->parity, scale);
        store_kept_quad(me, kept, q, answers);
        after = is_last ? least : least_magnitude(after, least);
        is_last = false;
    }
    absorb_magnitude(minima, after);
}

/* Updates one row. Its last KEPT_QUADS quads stay in registers between the two sweeps, and any
 * before them are read twice. Those have no register for the least before them, so the first sweep
 * finds the two smallest of their minima. */
INLINE void update_row(Thread *me, int round, LOCAL word *row, int shortest, int longest, word seed,
                       word scale) {
    const int quads = (longest + 3) / 4, reread = quads > KEPT_QUADS ? quads - KEPT_QUADS : 0;
    const Fill fill = {shortest >= 4 * reread ? 4 : 0, 4};
    const Kept kept = {round, row + 4 * reread, shortest - 4 * reread, longest - 4 * reread};
    Minima minima = {word_magnitude(seed), word_magnitude(seed), seed};
    word quad[4], answers[4];
    UNROLL_A_LITTLE
    for (int q = 0; q < reread; q++) {
        load_quad(quad, row + 4 * q);
        absorb(&minima, least_of_quad(quad, fill));
        minima.parity ^= parity_of_quad(quad);
    }
    update_kept(me, kept, &minima, scale);
    const word second = minima.second & ~SIGN_BITS;
    UNROLL_A_LITTLE
    for (int q = 0; q < reread; q++) {
        load_quad(quad, row + 4 * q);
        /* This quad's minimum, capped at `second`, equals one of the row's two minima, and the xor
         * leaves the other one. */
        const word outside =
            word_least(least_of_quad(quad, fill), second) ^ minima.smallest ^ second;
        answer_quad(answers, quad, fill, outside, minima.parity, scale);
        store_quad(row + 4 * q, answers);
    }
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
        if (k < held_in(round))
            least = signed_least(least, held_message(me, held_starts[round] + k, PADDING));
    UNROLL
    for (int q = 0; q < (longest + 3) / 4; q++) {
        word quad[4];
        load_quad(quad, row + 4 * q);
        least = signed_least(
            least, signed_least(signed_least(quad[0], quad[1]), signed_least(quad[2], quad[3])));
    }
    return least;
}

/* Has each row post for its siblings, and loads this thread's entries of the table SIBLINGS. */
INLINE void post_rows(const Thread *me, LOCAL Chip *chip, const Job *job, u32 *pairs) {
    UNROLL
    for (int k = 0; k < HALVES(SIBLINGS); k++)
        pairs[k] = TABLE_OF(job, u32, SIBLINGS)[own(me, k) + opaque_zero(me)];
#define POST_BAND(round, first_thread, threads, first_word, stride, shortest, longest,             \
                  has_siblings)                                                                    \
    if ((has_siblings) && IN_BAND(first_thread, threads))                                          \
        chip->posted[(round)*BLOCK_THREADS + index_in_block()] =                                   \
            least_of_row(me, round, ROW_IN_BAND(chip, first_thread, first_word, stride), longest);
    FOR_EACH_BAND(POST_BAND)
}

/* Takes what each row's siblings have posted into its seed. */
INLINE void hear_siblings(LOCAL Chip *chip, const u32 *pairs, word *seeds) {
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
#define post_rows(me, chip, job, pairs)
#define hear_siblings(chip, pairs, seeds)
#endif

/* The first round's rows that have no siblings fill the wait for the other blocks. Blocks wait even
 * if no row has any, since none may post its progress anew while another may be reading the last.
 */
INLINE void update_checks(Thread *me, LOCAL Chip *chip, const Job *job) {
    const word scale = current_scale(TABLE_OF(job, word, SCALES), me->iterations_run);
    word seeds[ROW_ROUNDS];
    u32 pairs[HALVES(SIBLINGS) + 1];
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++)
        seeds[round] = me->seeds[round];
#define UPDATE_BAND(round, first_thread, threads, first_word, stride, shortest, longest,           \
                    has_siblings)                                                                  \
    if (has_heard == ((round) || (has_siblings)) && IN_BAND(first_thread, threads))                \
        update_row(me, round, ROW_IN_BAND(chip, first_thread, first_word, stride), shortest,       \
                   longest, seeds[round], scale);
    bool has_heard = false;
    post_rows(me, chip, job, pairs);
    exchange_arrive();
    FOR_EACH_BAND(UPDATE_BAND)
    if (SIBLINGS || BLOCKS > 1)
        exchange_wait();
    hear_siblings(chip, pairs, seeds);
    has_heard = true;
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
    exchange_arrive();
    exchange_wait();
}
