/* What a group of threads holds while it decodes. src/relay/gpu/resident/layout.h describes the
 * layout.
 */

#define HALVES(count) (((count) + 1) / 2)
#define PACKED(count) (((count) + LANES - 1) / LANES) /* Words, at a number per lane. */
#define ROWS (ROW_ROUNDS * THREADS)
#define MASKS ((ROUNDS + 15) / 16)
#define HASHES_PER_WORD (16 / HASH_BITS)
#define HASH_WORDS ((ROUNDS + HASHES_PER_WORD - 1) / HASHES_PER_WORD)

TABLE int round_starts[ROUNDS + 1] = {ROUND_STARTS};
TABLE u32 slot_threads[SLOTS] = {SLOT_THREADS};

/* Of a lane's settled decisions. */
typedef struct Tally {
    u32 low_weights, high_weights, classes; /* The weights in halves of 16 bits. */
} Tally;

/* The group's local memory. */
typedef struct Chip {
    word messages[MESSAGE_WORDS]; /* To the checks and to the variables, in turn. */
    /* One thread writes the second while the others still read the first. */
    qb_history history[LANES], next_history[LANES];
    u32 mismatch;    /* Per lane, the hash of the checks that the posteriors leave unexplained. */
    u32 unexplained; /* Per lane, the residual bits that are set. */
    Tally tallies[LANES];
    /* The iterations of the shots that ended in this launch. Only one thread uses it; volatile
     * keeps the compiler from having all read it early, which racecheck reports. */
    volatile u32 spent;
    u32 residuals[ROWS]; /* Per row and lane, the syndrome xor the settled decisions. */
} Chip;

typedef char chip_fits_the_plan[sizeof(Chip) <= LOCAL_BYTES ? 1 : -1];

/* A thread's registers. Every index into these is known at compile time. */
typedef struct Thread {
    u32 index;
    u32 addresses[HALVES(SLOTS)];
    word priors[PACKED(ROUNDS)], gammas[ROUNDS], posteriors[ROUNDS];
    word averages[ROUNDS];           /* Of the posteriors, if AVERAGING. */
    word seeds[ROW_ROUNDS];          /* The message limit, with the syndrome bit as its sign. */
    u32 settled[MASKS], best[MASKS]; /* Decisions, a bit per lane and round. Slower in Chip. */
    u32 hashes[HASH_WORDS];          /* Of each round's checks, the same in both halves. */
    u32 hash; /* Per lane: xor this with the decisions' hash, and chip->mismatch is up to date. */
    u32 iterations_left[LANES], iterations_run[LANES];
    u32 idle; /* A bit per lane that found no shot to take. */
} Thread;

/* The place of this thread's entry in a table with a row of THREADS entries per `step`. */
INLINE u32 own(const Thread *me, u32 step) {
    return step * THREADS + me->index;
}

/* Runs the body with `position` and `lane` set for each bit of one of a thread's masks. */
#define FOR_EACH_BIT(me, mask, bits, body)                                                         \
    for (u32 pending = (bits); pending;) {                                                         \
        const u32 bit = highest_bit(pending), lane = bit / 16;                                     \
        const u32 position = own(me, 16 * (mask) + bit % 16);                                      \
        pending ^= 1U << bit;                                                                      \
        body;                                                                                      \
    }
