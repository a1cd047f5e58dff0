/* A record is one shot's answer as stages pass it among themselves, on the host and on a device
 * alike. It speaks of the model's normal form, in integers, so that composites can compare and
 * combine answers exactly. fields.h turns it into what the user sees. This file is portable. */
#ifndef QB_STAGE_RECORD_H
#define QB_STAGE_RECORD_H

#include "base/portable.h"
#include "model/weight.h"

/* A record is 32-bit words, and starts with these. */
enum {
    /* The effort that the shot took. */
    QB_RECORD_ITERATIONS,
    QB_RECORD_LEGS,

    /* The answer. A composite that prefers another stage's answer copies from here on. */
    QB_RECORD_ANSWER,
    QB_RECORD_CONVERGED = QB_RECORD_ANSWER,
    QB_RECORD_SOLUTIONS,
    QB_RECORD_WEIGHT_LOW,
    QB_RECORD_WEIGHT_HIGH,
    QB_RECORD_GAP,
    QB_RECORD_OBSERVABLES /* The first word of the packed observables that the answer flips. */
};

/* The gap while all solutions predict the same. Any other gap is in units of weight. */
#define QB_NO_RIVAL 0xffffffffU

/* The arithmetic of a stage's messages, which is also that of the posteriors in its records. */
typedef enum qb_precision { QB_FIXED, QB_FLOAT32, QB_FLOAT64 } qb_precision;

/* The length of a record, and the places of the two parts that follow the observables only if they
 * are wanted. All are in words, and a part that is not wanted is at 0.
 *   variables    A packed bit for each variable that the answer flips.
 *   posteriors   One for each variable, in message steps: an int16_t, a float or a double, by the
 *                precision. They come last, so a record without them is a prefix of one with. */
typedef struct qb_record_layout {
    u32 words, variables_at, posteriors_at;
} qb_record_layout;

/* The end of the packed observables and variables, which start at QB_RECORD_OBSERVABLES. */
INLINE u32 qb_record_flips_end(qb_record_layout layout) {
    return layout.posteriors_at ? layout.posteriors_at : layout.words;
}

INLINE u64 qb_record_weight(GLOBAL const u32 *record) {
    return (u64)record[QB_RECORD_WEIGHT_HIGH] << 32 | record[QB_RECORD_WEIGHT_LOW];
}

INLINE void qb_record_set_weight(GLOBAL volatile u32 *record, u64 weight) {
    record[QB_RECORD_WEIGHT_LOW] = (u32)weight;
    record[QB_RECORD_WEIGHT_HIGH] = (u32)(weight >> 32);
}

#endif
