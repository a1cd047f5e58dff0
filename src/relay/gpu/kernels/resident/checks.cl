/* The checks' half of an iteration. A thread runs min-sum in place on a check's row, a quad of four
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

INLINE void answer_quad(LOCAL word *to, const word *quad, Fill fill, Minima minima, word scale) {
    /* `outside` is the smallest magnitude in the other quads. This quad's minimum, capped at
     * `second`, equals one of the row's two minima, and the xor leaves the other one. */
    const word second = minima.second & ~SIGN_BITS;
    const word outside = word_least(least_of_quad(quad, fill), second) ^ minima.smallest ^ second;
    const word beyond_pair[2] = {
        fill.possible > 2 ? word_least(outside, least_of_pair(quad, 2, fill)) : outside,
        word_least(outside, least_of_pair(quad, 0, fill))};
    word answers[4];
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
    store_quad(to, answers);
}

INLINE Fill fill_of(int quad, int shortest, int longest) {
    const Fill fill = {shortest - 4 * quad, longest - 4 * quad};
    return fill;
}

/* Updates one row. Its last KEPT_QUADS quads stay in registers between the two sweeps, and any
 * before them are read twice. Saving registers by pairing the messages anew in the second sweep
 * measured 4% slower. */
INLINE void update_row(LOCAL word *row, int shortest, int longest, word seed, word scale) {
    const int quads = (longest + 3) / 4, reread = quads > KEPT_QUADS ? quads - KEPT_QUADS : 0;
    const Fill reread_fill = {shortest >= 4 * reread ? 4 : 0, 4};
    Minima minima = {seed, seed, seed};
    word quad[4], kept[KEPT_QUADS][4];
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
        if (reread + k < quads)
            answer_quad(row + 4 * (reread + k), kept[k], fill_of(reread + k, shortest, longest),
                        minima, scale);
    UNROLL_A_LITTLE
    for (int q = 0; q < reread; q++) {
        load_quad(quad, row + 4 * q);
        answer_quad(row + 4 * q, quad, reread_fill, minima, scale);
    }
}

INLINE void update_checks(const Thread *me, LOCAL Chip *chip, const Job *job) {
    const word scale = current_scale(TABLE_OF(job, word, SCALES), me->iterations_run);
#define UPDATE_BAND(round, first_thread, threads, first_word, stride, shortest, longest)           \
    if ((threads) == THREADS || me->index - (first_thread) < (threads))                            \
        update_row(chip->messages + (first_word) + (me->index - (first_thread)) * (stride),        \
                   shortest, longest, me->seeds[round], scale);
    FOR_EACH_BAND(UPDATE_BAND)
}
