/* What a group of threads holds while it decodes. src/relay/gpu/tiled/layout.h explains tiles,
 * positions, pieces, rows and quads, and words.cl explains words and lanes. */

#define SIGN_WORDS ((PIECE_QUADS + 3) / 4)
#define SIGNS_IN_U32 (LANES == 2 ? 0x80008000U : 0x80000000U)

/* In the scratch array RESIDUALS, a check has 16 bits for each lane. The lowest is set if the
 * present flips leave the check unexplained, and the next is the check's syndrome bit. */
#define SYNDROME_SHIFT 1

/* The progress of one lane's shot. It is saved in device memory between launches. */
typedef struct Lane {
    qb_history history;
    u32 iterations_run;
    u32 weight[2]; /* The weight of the variables that are flipped now, low 32 bits first. */
    u32 flipped_class;
    u32 ruled_out; /* How many of those variables a shot with its own priors rules out. */
} Lane;

/* The two words that device memory keeps for each piece. checks.cl explains their meaning. */
typedef struct Pair {
    word smallest, second;
} ALIGNED(2 * sizeof(word)) Pair;

/* The group's local memory. */
typedef struct Chip {
    /* One tile's messages: first those to the variables, and then those to the checks. */
    word messages[TILE_WORDS];
    Lane lanes[LANES];
    u32 unexplained; /* A bit for each lane in which some check is unexplained. */
    u32 outrun;      /* A bit for each lane whose chain has lost its race. */
    u32 next_shot;   /* The thread that takes a shot passes its number to the others here. */
} Chip;

typedef char chip_fits_the_plan[sizeof(Chip) <= LOCAL_BYTES ? 1 : -1];
typedef char lanes_fit_the_plan[sizeof(Lane[LANES]) <= QB_CONTROL_BYTES ? 1 : -1];

typedef struct Thread {
    u32 index;
    GLOBAL u8 *scratch; /* The group's own device memory. */
    GLOBAL const scalar *gammas[LANES];
    u32 iterations_run[LANES];
    u32 idle; /* A bit for each lane that found no shot to take. */
} Thread;

#define SCRATCH(me, type, name) ((GLOBAL type *)((me)->scratch + name##_AT))

#define FOR_OWN(me, item, first, end)                                                              \
    for (u32 item = (first) + (me)->index; item < (end); item += THREADS)

INLINE word with_sign(word magnitude, word sign) {
    return (magnitude & ~SIGN_BITS) | (sign & SIGN_BITS);
}

/* top_of and with_top convert between a word and its top 32 bits, which hold the signs of all its
 * lanes. */
INLINE u32 top_of(word a) {
    return (u32)(a >> 8 * (sizeof(word) - 4));
}

INLINE word with_top(u32 bits) {
    return (word)bits << 8 * (sizeof(word) - 4);
}
