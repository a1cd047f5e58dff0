/* What a group of threads holds while it decodes. src/relay/gpu/tiled/layout.h describes the
 * layout.
 */

#define SIGN_WORDS ((PIECE_QUADS + 3) / 4)
#define SIGNS_IN_U32 (LANES == 2 ? 0x80008000U : 0x80000000U)

/* A check's word has the residual in each lane's lowest bit, and the syndrome in the next. */
#define SYNDROME_SHIFT 1

typedef struct Lane {
    qb_history history;
    u32 iterations_run;
    u32 weight[2]; /* Of the variables that are flipped now: the low and the high word. */
    u32 flipped_class;
} Lane;

typedef struct Pair {
    word smallest, second;
} ALIGNED(2 * sizeof(word)) Pair;

/* The group's local memory. */
typedef struct Chip {
    word messages[TILE_WORDS]; /* One tile's: to the variables, and then to the checks. */
    Lane lanes[LANES];
    u32 unexplained; /* Per lane, whether any residual is set. */
    u32 next_shot;   /* From the thread that takes a shot to the others. */
} Chip;

typedef char chip_fits_the_plan[sizeof(Chip) <= LOCAL_BYTES ? 1 : -1];
typedef char lanes_fit_the_plan[sizeof(Lane[LANES]) <= QB_CONTROL_BYTES ? 1 : -1];

typedef struct Thread {
    u32 index;
    GLOBAL u8 *scratch; /* The group's own device memory. */
    GLOBAL const scalar *gammas[LANES];
    u32 iterations_run[LANES];
    u32 idle; /* A bit per lane that found no shot to take. */
} Thread;

#define SCRATCH(me, type, name) ((GLOBAL type *)((me)->scratch + name##_AT))

#define FOR_OWN(me, item, first, end)                                                              \
    for (u32 item = (first) + (me)->index; item < (end); item += THREADS)

/* Takes `mask` from word_smaller. */
INLINE word word_select(u32 mask, word where_set, word elsewhere) {
    return LANES == 2 ? (where_set & mask) | (elsewhere & ~mask) : mask ? where_set : elsewhere;
}

INLINE word with_sign(word magnitude, word sign) {
    return (magnitude & ~SIGN_BITS) | (sign & SIGN_BITS);
}

/* Between a word and the 32 bits at its top, which hold its signs. */
INLINE u32 top_of(word a) {
    return (u32)(a >> 8 * (sizeof(word) - 4));
}

INLINE word with_top(u32 bits) {
    return (word)bits << 8 * (sizeof(word) - 4);
}
