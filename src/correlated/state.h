/* What correlated decoding keeps of a shot between passes: a row of words, which starts at 0. It
 * holds a tally and then records of the halves. This file is portable. */
#ifndef QB_CORRELATED_STATE_H
#define QB_CORRELATED_STATE_H

#include "correlated/links.h"
#include "stage/record.h"

enum {
    QB_TALLY_ITERATIONS,
    QB_TALLY_LEGS,
    /* A half is deciding if its answer bears on the prediction. These count such halves' passes. */
    QB_TALLY_DECIDING_ITERATIONS,
    QB_TALLY_DECIDING_PASSES,
    QB_TALLY_SOLUTIONS, /* A word for each half. */
    QB_TALLY_IS_OVER = QB_TALLY_SOLUTIONS + 2,
    QB_TALLY_IN_DOUBT,
    QB_TALLY_HAS_RIVAL,
    QB_TALLY_GAP, /* Counts only with a rival. */
    /* How many more candidates have agreed with the answer than have tied with it and disagreed. */
    QB_TALLY_LEAD,
    QB_TALLY_WORDS = QB_TALLY_LEAD + 2 /* An even number keeps the records' doubles aligned. */
};

/* All places are in words. */
typedef struct qb_state_layout {
    u32 words;
    u32 latest_at[2]; /* Each half's record from its last pass. */
    u32 answer_at[2]; /* Its part of the shot's answer. While screening, that is the same record. */
    u32 record_words[2], variables_at; /* Of those records. */
    u32 deciding_halves;               /* 1 or 2. Half 0 always is. */
    u32 prior_words;                   /* For qb_whole_priors. */
} qb_state_layout;

/* How often the prediction has been found. */
INLINE u32 qb_votes(GLOBAL const u32 *tally, u32 deciding_halves) {
    const u32 first = tally[QB_TALLY_SOLUTIONS],
              last = tally[QB_TALLY_SOLUTIONS + deciding_halves - 1];
    return first < last ? first : last;
}

#endif
