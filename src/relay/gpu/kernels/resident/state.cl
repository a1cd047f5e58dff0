/* What a group of threads holds while it decodes. src/relay/gpu/resident/layout.h explains rows,
 * quads, positions, rounds, slots and blocks, and words.cl explains words and lanes.
 *
 * A decision is whether a variable's posterior flips it. The residuals and tallies do not follow
 * the decisions in every iteration: decisions.cl brings them up to date only when a leg may be
 * over. The decisions that they then reflect are called settled. */

#define HALVES(count) (((count) + 1) / 2)
/* The words that hold `count` numbers, one in each lane. */
#define PACKED(count) (((count) + LANES - 1) / LANES)
#define BLOCK_THREADS (THREADS / BLOCKS)
#define FLIP_WORDS ((NUM_VARIABLES / 32 + BLOCKS) / BLOCKS)
#define RESIDUAL_WORDS (NUM_CHECKS / 128 * 4 + 4)
#define MASKS ((ROUNDS + 15) / 16)
#define HASHES_PER_WORD (16 / HASH_BITS)
#define HASH_WORDS ((ROUNDS + HASHES_PER_WORD - 1) / HASHES_PER_WORD)

TABLE int round_starts[ROUNDS + 1] = {ROUND_STARTS};
TABLE u32 slot_edges[SLOTS + 1] = {SLOT_EDGES};

/* The total weight and the logical class of the variables that one lane's settled decisions
 * flip. */
typedef struct Tally {
    /* The low and the high 16 bits of the weights are summed apart, so that 32-bit atomics
     * suffice. */
    u32 low_weights, high_weights, classes;
#if SHOT_PRIORS
    u32 ruled_out; /* How many of the variables the shot rules out. */
#endif
} Tally;

/* A block reads another's memory a request at a time, so wide requests matter there. */
typedef struct FourWords {
    u32 words[4];
} ALIGNED(16) MAY_ALIAS FourWords;

/* What a group knows of its shots' progress. */
typedef struct Ledger {
    /* A bit for each check, which is set if the settled decisions leave it unexplained. */
    u32 residuals[LANES][RESIDUAL_WORDS] ALIGNED(16);
    /* At a leg's end, one thread writes next_history while the others still read history. */
    qb_history history[LANES], next_history[LANES];
    Tally tallies[LANES];
    /* The total iterations of the shots that have ended in this launch. Only one thread uses it. It
     * is volatile to keep the compiler from having all threads read it early, which NVIDIA's
     * racecheck reports as a race. */
    volatile u32 spent;
    u32 outrun; /* A bit for each lane whose chain has lost its race. */
} Ledger;

/* A block's local memory. */
typedef struct Chip {
    /* These hold the messages to the checks and those to the variables in turn. */
    word messages[MESSAGE_WORDS];
#if !SLICES && SIBLINGS
    word posted[(BLOCK_ROWS + 3) / 4 * 4]; /* What each row has posted for its siblings. */
#endif
    Ledger ledger; /* Only the first block's is used. */
    /* For each lane, the block's term in the hash of the checks that the posteriors leave
     * unexplained. */
    u32 mismatch;
    /* The packed variables of a shot that is ending, dealt to the blocks word by word. They are
     * gathered here so that each word of its record is written once, which lets the record lie in
     * the host's memory. */
    u32 flips[LANES][FLIP_WORDS];
} Chip;

#define LEDGER(chip) (&in_block(chip, 0)->ledger)

typedef char chip_fits_the_plan[sizeof(Chip) <= LOCAL_BYTES ? 1 : -1];

#if SLICES
#define SIGN_WORDS (ROW_WORDS ? (ROW_WORDS + 15) / 16 : 1)

/* All that min-sum needs to know of a sliced row's messages. */
typedef struct Summary {
    word smallest, second; /* The two smallest magnitudes. */
    /* For each lane, the place of the smallest: its quad's number times the row's pitch, plus its
     * column. */
    u32 places;
    u32 signs[SIGN_WORDS]; /* Each lane has the signs of 16 words in each. */
} Summary;
#endif

/* A thread's own state. Every index into these arrays is known at compile time, so that they can
 * stay in registers. */
typedef struct Thread {
    u32 index;
    u32 addresses[HALVES(SLOTS)];
    /* The model's priors are packed, since the lanes share them. Shots' own have a word a round. */
    word priors[SHOT_PRIORS ? ROUNDS : PACKED(ROUNDS)];
    word gammas[ROUNDS], posteriors[ROUNDS];
    word averages[ROUNDS]; /* The posteriors' running averages, if AVERAGING is set. */
    /* The value from which each row's minima start: the message limit, with the row's syndrome bit
     * as its sign. */
    word seeds[ROW_ROUNDS];
    /* The message of each held round's edge, and a bit for each such round in which this thread has
     * a hole. The entry past the last keeps the arrays from being empty. */
    word held[HELD + 1];
    u32 holes[HELD / 32 + 1];
#if SLICES
    Summary summaries[ROW_ROUNDS];
    u32 paddings[ROW_ROUNDS][PADDING_MASKS]; /* A bit for each of a row's words that is padding. */
#endif
    /* The settled decisions and those of the best answer, with a bit for each lane and round.
     * Keeping them in Chip measured 5% slower with plain BP, and under 1% faster with Relay-BP. */
    u32 settled[MASKS], best[MASKS];
    u32 hashes[HASH_WORDS]; /* The hash of each round's variable, with a copy for each lane. */
    /* For each lane, the hash of this thread's decisions as chip->mismatch last took it in. When a
     * shot starts, it is instead the hash of the thread's fired rows, which the first update thus
     * adds to chip->mismatch. */
    u32 hash;
    u32 iterations_left[LANES], iterations_run[LANES];
    u32 idle; /* A bit for each lane that found no shot to take. */
} Thread;

/* The place of this thread's entry in a table with a row of THREADS entries per `step`. */
INLINE u32 own(const Thread *me, u32 step) {
    return step * THREADS + me->index;
}

/* This is always zero, but the compiler cannot tell. Mixing it into a packed value keeps the
 * compiler from unpacking that once, before the loop, and spilling the parts for lack of
 * registers. */
INLINE u32 opaque_zero(const Thread *me) {
    return me->iterations_left[0] >> 31;
}

/* Runs `body` for each set bit of `bits`, which is laid out like settled[mask]. The body can use
 * `bit`, and the `position` and `lane` that the bit stands for. */
#define FOR_EACH_BIT(me, mask, bits, body)                                                         \
    for (u32 pending = (bits); pending;) {                                                         \
        const u32 bit = highest_bit(pending), lane = bit / 16;                                     \
        const u32 position = own(me, 16 * (mask) + bit % 16);                                      \
        pending ^= 1U << bit;                                                                      \
        body;                                                                                      \
    }
