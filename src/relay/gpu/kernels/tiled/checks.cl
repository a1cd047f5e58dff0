/* The checks' half of an iteration. Min-sum needs only a summary of a piece's messages: their
 * signs, the two smallest magnitudes, and the place of the smallest in the row. Only the summaries
 * go to device memory, in the scratch arrays SIGNS, PAIRS and PLACES.
 *
 * A piece's Pair has two meanings in turn. After `summarize`, `smallest` is the smallest magnitude
 * with the product of all the piece's signs, and `second` is the next magnitude with the smallest
 * message's sign. After `answer_checks`, `smallest` is the check's answer to any other positive
 * message, and `second` is its answer to the piece's smallest message. */

typedef struct Piece {
    LOCAL word *row;
    /* The padding comes first in the row, so that only the first quad can have any. */
    int quads, padding;
} Piece;

INLINE Piece piece_at(LOCAL Chip *chip, const Job *job, u32 index) {
    const u32 entry = TABLE_OF(job, u32, PIECES)[index], length = entry >> 16;
    const Piece piece = {chip->messages + (entry & 0xffff), (int)(length + 3) / 4,
                         (int)(-length % 4)};
    return piece;
}

/* Returns the address of a piece's k-th u32 of signs, which covers four quads in every lane. */
INLINE GLOBAL u32 *signs_of(const Thread *me, u32 index, int k) {
    return SCRATCH(me, u32, SIGNS) + (u64)k * PIECES + index;
}

/* Rebuilds the check's messages to a piece's variables from the summary, and writes them into the
 * piece's row. */
INLINE void expand(const Thread *me, LOCAL Chip *chip, const Job *job, u32 index) {
    const Piece piece = piece_at(chip, job, index);
    const Pair answers = SCRATCH(me, Pair, PAIRS)[index];
    const u32 places = SCRATCH(me, u32, PLACES)[index];
    u32 signs[SIGN_WORDS];
    UNROLL
    for (int k = 0; k < SIGN_WORDS; k++)
        signs[k] = k == 0 || 4 * k < piece.quads ? *signs_of(me, index, k) : 0;
    UNROLL
    for (int q = 0; q < PIECE_QUADS; q++) {
        if (q > 0 && q >= piece.quads)
            break;
        word quad[4];
        UNROLL
        for (int k = 0; k < 4; k++) {
            const word sign = with_top(signs[q / 4] << (4 * q + k) % 16 & SIGNS_IN_U32);
            quad[k] = q == 0 && k < piece.padding ? PADDING : answers.smallest ^ sign;
        }
        store_quad(piece.row + 4 * q, quad);
    }
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        store_lane(piece.row + (places >> 16 * lane & 0xffff), lane, lane_of(answers.second, lane));
}

/* Completes a piece's summary. On entry, `minima` has the two smallest of the quads' minima, and
 * `places` has each lane's first word of the quad with the smallest message. On return, `places`
 * has that message's own word. Reading that quad again costs less than following the two smallest
 * messages through every quad. */
INLINE Pair look_into_best_quad(Piece piece, Minima minima, u32 *places) {
    word best[4];
    load_quad(best, piece.row + (*places & 0xffff));
#if LANES == 2
    word other[4];
    load_quad(other, piece.row + (*places >> 16));
    UNROLL
    for (int k = 0; k < 4; k++)
        best[k] = word_insert(best[k], 1, other[k], 1);
#endif
    /* The search starts from the quad's last word, which is never padding, so the place that it
     * finds is always a message's. */
    Minima within = {word_magnitude(best[3]), minima.second, 0};
    word smallest = best[3];
    u32 place = 3 * LANE_BITS;
    UNROLL
    for (int k = 0; k < 3; k++) {
        const u32 smaller = word_smaller(best[k], smallest);
        smallest = word_select(smaller, best[k], smallest);
        place = (k * LANE_BITS & smaller) | (place & ~smaller);
        absorb(&within, best[k]);
    }
    *places += place;
    const Pair pair = {LEAST_MULTIPLIES_SIGNS ? minima.smallest
                                              : with_sign(minima.smallest, minima.parity),
                       with_sign(within.second, smallest)};
    return pair;
}

/* Reduces the variables' messages in a piece's row to a summary in device memory. */
INLINE void summarize(const Thread *me, LOCAL Chip *chip, const Job *job, u32 index) {
    const Piece piece = piece_at(chip, job, index);
    Minima minima = {MESSAGE_LIMIT, MESSAGE_LIMIT, 0};
    u32 places = 0, signs[SIGN_WORDS] = {0};
    UNROLL
    for (int q = 0; q < PIECE_QUADS; q++) {
        if (q > 0 && q >= piece.quads)
            break;
        word quad[4];
        load_quad(quad, piece.row + 4 * q);
        const word least = word_least(word_least(quad[0], quad[1]), word_least(quad[2], quad[3]));
        const u32 smaller = word_smaller(least, minima.smallest);
        places = (4 * q * LANE_BITS & smaller) | (places & ~smaller);
        absorb(&minima, least);
        UNROLL
        for (int k = 0; k < 4; k++) {
            const int shift = (4 * q + k) % 16;
            signs[q / 4] |= top_of(quad[k]) >> shift & SIGNS_IN_U32 >> shift;
            minima.parity ^= quad[k];
        }
    }
    SCRATCH(me, Pair, PAIRS)[index] = look_into_best_quad(piece, minima, &places);
    SCRATCH(me, u32, PLACES)[index] = places;
    UNROLL
    for (int k = 0; k < SIGN_WORDS; k++)
        if (k == 0 || 4 * k < piece.quads)
            *signs_of(me, index, k) = signs[k];
}

/* Combines the summaries of each check's pieces, and replaces each piece's Pair with the check's
 * answers. */
INLINE void answer_checks(const Thread *me, const Job *job) {
    GLOBAL const u32 *starts = TABLE_OF(job, u32, CHECK_STARTS);
    GLOBAL const u32 *pieces = TABLE_OF(job, u32, CHECK_PIECES);
    GLOBAL Pair *pairs = SCRATCH(me, Pair, PAIRS);
    const word scale = current_scale(TABLE_OF(job, word, SCALES), me->iterations_run);
    FOR_OWN(me, check, 0, CHECKS) {
        const u32 first = starts[check], end = starts[check + 1];
        const u32 syndrome = SCRATCH(me, u32, RESIDUALS)[check] >> SYNDROME_SHIFT & LANE_BITS;
        Minima minima = {MESSAGE_LIMIT, MESSAGE_LIMIT,
                         with_top(syndrome << (LANES == 2 ? 15 : 31))};
        UNROLL_A_LITTLE
        for (u32 k = first; k < end; k++) {
            const Pair pair = pairs[pieces[k]];
            absorb(&minima, pair.smallest);
            minima.second = word_least(minima.second, pair.second);
            minima.parity ^= pair.smallest;
        }
        const word smallest = with_sign(scaled(scale, minima.smallest), minima.parity);
        const word second = scaled(scale, minima.second);
        UNROLL_A_LITTLE
        for (u32 k = first; k < end; k++) {
            const Pair pair = pairs[pieces[k]];
            const word others =
                word_select(word_smaller(minima.smallest, pair.smallest), smallest, second);
            const Pair answers = {smallest, with_sign(others, minima.parity ^ pair.second)};
            pairs[pieces[k]] = answers;
        }
    }
}

INLINE void find_unexplained(const Thread *me, LOCAL Chip *chip) {
    u32 residuals = 0;
    FOR_OWN(me, check, 0, CHECKS)
        residuals |= SCRATCH(me, u32, RESIDUALS)[check] & LANE_BITS;
    if (residuals)
        local_or(&chip->unexplained, residuals);
}
