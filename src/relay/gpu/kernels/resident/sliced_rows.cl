/* The checks' half of an iteration, for rows that are in local memory a slice at a time.
 * src/relay/gpu/resident/sliced_rows.h explains the layout.
 *
 * Min-sum needs only a summary of a row's messages, which is in state.cl. For each slice in turn,
 * a row's thread expands the last iteration's summary into the check's answers, the variables reply
 * in place, and the thread gathers the replies into the next summary. A row's words and quads are
 * numbered through all slices. */

TABLE int first_rounds[SLICES + 1] = {FIRST_ROUNDS};
TABLE u32 row_counts[ROW_ROUNDS] = {ROW_COUNTS};
TABLE u32 first_words[ROW_ROUNDS] = {FIRST_WORDS};
TABLE u32 pitches[ROW_ROUNDS] = {PITCHES};
TABLE int shortest[ROW_ROUNDS * SLICES] = {SHORTEST};
TABLE int longest[ROW_ROUNDS * SLICES] = {LONGEST};
TABLE int first_quads[ROW_ROUNDS * SLICES] = {FIRST_QUADS};

/* What a row answers in this iteration, to a variable whose last message was positive. */
typedef struct Answers {
    word usual;
    /* An xor with this turns `usual` into the answer for the variable with the smallest message. */
    word difference;
} Answers;

/* The minima of the replies that a row has gathered so far. A row's two smallest messages differ in
 * their quad or in their column, which is their place within a quad. So the second is the second
 * among the quads' minima or among the columns', and finding it needs no work for each message. */
typedef struct Gathered {
    Minima quads;
    word columns[4];
    u32 best_quad; /* For each lane, the place of the quad that has the smallest message. */
} Gathered;

/* One row's share of one slice. Every row of the round has its first `certain` words, and none has
 * any from `possible` on. */
typedef struct Piece {
    LOCAL word *words;
    u32 pitch;
    int first_quad, certain, possible;
} Piece;

INLINE bool has_row(const Thread *me, int round) {
    return row_counts[round] == THREADS || me->index < row_counts[round];
}

INLINE Piece piece_of(const Thread *me, LOCAL Chip *chip, int round, int slice) {
    const int cell = round * SLICES + slice;
    const Piece piece = {chip->messages + first_words[round] + 4 * me->index, pitches[round],
                         first_quads[cell], shortest[cell], longest[cell]};
    return piece;
}

/* How far below its lane's top bit a word's sign is kept. Two neighbouring words' signs are a byte
 * apart, so that one shift moves both. */
INLINE int sign_shift(int number) {
    return number % 16 / 2 + number % 2 * 8;
}

INLINE void expand(const Thread *me, int round, Piece piece, Answers answers) {
    const Summary *summary = &me->summaries[round];
    UNROLL
    for (int q = 0; q < SLICE_QUADS; q++) {
        word quad[4];
        UNROLL
        for (int k = 0; k < 4; k++) {
            const int in_piece = 4 * q + k, number = 4 * piece.first_quad + in_piece;
            quad[k] = PADDING;
            if (in_piece < piece.certain ||
                (in_piece < piece.possible &&
                 !((me->paddings[round][number / 32] | opaque_zero(me)) >> number % 32 & 1)))
                quad[k] =
                    answers.usual ^ (summary->signs[number / 16] << sign_shift(number) & SIGN_BITS);
        }
        if (4 * q < piece.possible)
            store_quad(piece.words + q * piece.pitch, quad);
    }
    /* An atomic xor mends the one answer that differs without a look at its sign. */
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        const u32 place = lane_of(summary->places, lane) - piece.first_quad * piece.pitch;
        xor_if(place < (piece.possible + 3) / 4 * piece.pitch, piece.words + place,
               answers.difference & LANE_FIELD(lane));
    }
}

INLINE void keep_signs(Summary *summary, int number, word first, word second) {
    const u32 both = (first & 0xff00ff00U) | (second >> 8 & 0x00ff00ffU);
    const u32 mask = 0x80808080U >> sign_shift(number);
    u32 *signs = &summary->signs[number / 16];
    *signs = (*signs & ~mask) | (both >> sign_shift(number) & mask);
}

INLINE void gather_quad(Gathered *gathered, const word *quad, int count, u32 place) {
    word least = word_magnitude(quad[0]);
    UNROLL
    for (int k = 0; k < 4; k++)
        if (k < count) {
            const word magnitude = word_magnitude(quad[k]);
            gathered->columns[k] = least_magnitude(gathered->columns[k], magnitude);
            least = k ? least_magnitude(least, magnitude) : least;
        }
    gathered->best_quad = word_select(word_smaller(least, gathered->quads.smallest),
                                      place * LANE_BITS, gathered->best_quad);
    absorb_magnitude(&gathered->quads, least);
}

/* The new signs replace the old ones, which only this slice needed. */
INLINE void gather(Summary *summary, Piece piece, Gathered *gathered) {
    UNROLL
    for (int q = 0; q < SLICE_QUADS; q++) {
        const int count = piece.possible - 4 * q, number = 4 * (piece.first_quad + q);
        if (count <= 0)
            continue;
        word quad[4];
        load_quad(quad, piece.words + q * piece.pitch);
        gather_quad(gathered, quad, count, (piece.first_quad + q) * piece.pitch);
        keep_signs(summary, number, quad[0], count > 1 ? quad[1] : 0);
        if (count > 2)
            keep_signs(summary, number + 2, quad[2], count > 3 ? quad[3] : 0);
    }
}

/* If two messages tie for the smallest, the place may be neither's. The check then gives every
 * variable the same answer, so the place does not matter. */
INLINE void summarize(Summary *summary, const Gathered *gathered) {
    /* Starting from column 0 makes a choice between 1 and 0, which Oclgrind simulates wrongly. */
    Minima columns = {gathered->columns[3], gathered->quads.second, 0};
    u32 best_column = 3 * LANE_BITS;
    UNROLL
    for (int k = 0; k < 3; k++) {
        best_column = word_select(word_smaller(gathered->columns[k], columns.smallest),
                                  k * LANE_BITS, best_column);
        absorb_magnitude(&columns, gathered->columns[k]);
    }
    summary->smallest = columns.smallest;
    summary->second = columns.second;
    summary->places = gathered->best_quad + best_column;
}

INLINE Answers answers_of(const Summary *summary, word seed, word scale) {
    u32 parity = 0;
    UNROLL
    for (int k = 0; k < SIGN_WORDS; k++)
        parity ^= summary->signs[k];
    /* The low lane's bits spill only into bits of the high lane that no later step reads. */
    UNROLL
    for (int shift = 8; shift; shift /= 2)
        parity ^= parity << shift;
    const word smallest = scaled(scale, summary->smallest) & ~SIGN_BITS;
    const Answers answers = {smallest | ((parity ^ seed) & SIGN_BITS),
                             (smallest ^ scaled(scale, summary->second)) & ~SIGN_BITS};
    return answers;
}

INLINE void set_up_rows(Thread *me, LOCAL Chip *chip, const Job *job) {
    UNROLL
    for (int k = 0; k < ROW_ROUNDS * PADDING_MASKS; k++)
        me->paddings[k / PADDING_MASKS][k % PADDING_MASKS] =
            TABLE_OF(job, u32, PADDINGS)[own(me, k)];
}

/* Priors are positive, so their bits compare as their values do. */
INLINE qb_fresh_row summarize_own_priors(const Thread *me, const Job *job, int round, u32 shot) {
    GLOBAL const u32 *priors = priors_of(job, shot);
    u32 smallest = lane_of(MESSAGE_LIMIT, 0), second = smallest, best = 0;
    UNROLL_A_LITTLE
    for (u32 number = 0; number < ROW_WORDS; number++) {
        const u32 variable = TABLE_OF(job, u32, ROW_VARIABLES)[own(me, round * ROW_WORDS + number)];
        const u32 prior =
            variable == QB_NONE ? second : lane_of(own_prior(job, priors, variable), 0);
        second = prior < smallest ? smallest : prior < second ? prior : second;
        best = prior < smallest ? number : best;
        smallest = prior < smallest ? prior : smallest;
    }
    const qb_fresh_row fresh = {smallest | second << 16, best / 4 * pitches[round] + best % 4};
    return fresh;
}

/* Sets one lane of every message to the checks to its variable's prior, as a new leg needs. */
INLINE void send_priors(Thread *me, LOCAL Chip *chip, const Job *job, int lane, u32 shot) {
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++) {
        const qb_fresh_row fresh = SHOT_PRIORS
                                       ? summarize_own_priors(me, job, round, shot)
                                       : TABLE_OF(job, qb_fresh_row, FRESH_ROWS)[own(me, round)];
        Summary *summary = &me->summaries[round];
        summary->smallest = word_insert(summary->smallest, lane, fresh.minima, 0);
        summary->second = word_insert(summary->second, lane, fresh.minima, 1);
        summary->places = word_insert(summary->places, lane, fresh.place, 0);
        UNROLL
        for (int k = 0; k < SIGN_WORDS; k++)
            summary->signs[k] &= ~LANE_FIELD(lane);
    }
}

/* No barrier need come between one slice's end and the next one's start, since a thread touches
 * only its own words in both. */
INLINE void pass_slice(Thread *me, LOCAL Chip *chip, int slice, const Answers *answers,
                       Gathered *gathered, const u32 *useful) {
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++)
        if (has_row(me, round))
            expand(me, round, piece_of(me, chip, round, slice), answers[round]);
    group_barrier();
    update_variables(me, chip, first_rounds[slice], first_rounds[slice + 1]);
    if (slice == SLICES - 1)
        post_progress(me, chip, useful);
    group_barrier();
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++)
        if (has_row(me, round))
            gather(&me->summaries[round], piece_of(me, chip, round, slice), &gathered[round]);
}

/* Runs an iteration. */
INLINE void pass_messages(Thread *me, LOCAL Chip *chip, const Job *job, const u32 *useful) {
    const word scale = current_scale(TABLE_OF(job, word, SCALES), me->iterations_run);
    const Gathered nothing = {{MESSAGE_LIMIT, MESSAGE_LIMIT, 0},
                              {MESSAGE_LIMIT, MESSAGE_LIMIT, MESSAGE_LIMIT, MESSAGE_LIMIT},
                              0};
    Answers answers[ROW_ROUNDS];
    Gathered gathered[ROW_ROUNDS];
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++) {
        answers[round] = answers_of(&me->summaries[round], me->seeds[round], scale);
        gathered[round] = nothing;
    }
#define PASS_SLICE(slice) pass_slice(me, chip, slice, answers, gathered, useful);
    FOR_EACH_SLICE(PASS_SLICE)
    UNROLL
    for (int round = 0; round < ROW_ROUNDS; round++)
        summarize(&me->summaries[round], &gathered[round]);
}
