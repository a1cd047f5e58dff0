/* What a group of threads holds while it decodes. src/gpu/resident/layout.h describes the layout.
 */

#define HALVES(count) (((count) + 1) / 2)
#define PACKED(count) (((count) + LANES - 1) / LANES) /* Words, at a number per lane. */
#define ROWS (ROW_ROUNDS * THREADS)
#define MASKS ((ROUNDS + 15) / 16)

TABLE int round_starts[ROUNDS + 1] = {ROUND_STARTS};
TABLE u32 slot_threads[SLOTS] = {SLOT_THREADS};

/* Running totals over every decision that a lane has weighed. A reset would take a barrier. */
typedef struct Tally {
    u32 low_weights, high_weights, classes; /* The weights in halves of 16 bits. */
} Tally;

typedef struct Lane {
    Progress progress;
    Tally tally; /* When the last leg ended. */
} Lane;

/* The group's local memory. */
typedef struct Chip {
    word messages[MESSAGE_WORDS]; /* To the checks and to the variables, in turn. */
    Lane lanes[LANES];
    u32 unexplained;       /* Per lane, the residual bits that are set. */
    u32 next_shots[LANES]; /* From the thread that takes a shot to the others. */
    Tally tallies[LANES];
    /* The iterations of the shots that ended in this launch. Only one thread uses it; volatile
     * keeps the compiler from having all read it early, which racecheck reports. */
    volatile u32 spent;
    u32 residuals[ROWS]; /* Per row and lane, the syndrome xor the decisions. */
} Chip;

typedef char chip_fits_the_plan[sizeof(Chip) <= LOCAL_BYTES ? 1 : -1];

/* A thread's registers. Every index into these is known at compile time. */
typedef struct Thread {
    u32 index;
    u32 addresses[HALVES(SLOTS)];
    word priors[PACKED(ROUNDS)], gammas[ROUNDS], posteriors[ROUNDS];
    word averages[ROUNDS];             /* Of the posteriors, if AVERAGING. */
    word seeds[ROW_ROUNDS];            /* The message limit, with the syndrome bit as its sign. */
    u32 decisions[MASKS], best[MASKS]; /* A bit per lane and round. */
    u32 iterations_left[LANES], iterations_run[LANES];
    u32 idle; /* A bit per lane that found no shot to take. */
} Thread;

/* The place of this thread's entry in a table with a row of THREADS entries per `step`. */
INLINE u32 own(const Thread *me, u32 step) {
    return step * THREADS + me->index;
}

/* Removes the highest of the bits, and returns its round within their mask. */
INLINE u32 take_round(u32 *bits) {
    const u32 round = highest_bit(*bits) % 16;
    *bits &= ~(LANE_BITS << round);
    return round;
}
