/* The tables of a split model as operations read them, and the arithmetic on their LLRs. All LLRs
 * here are quantized (model/quantized.h), and all arithmetic is on integers, so that every device
 * gives the same bits. halves.h explains parts and pairs. This file is portable. */
#ifndef QB_CORRELATED_LINKS_H
#define QB_CORRELATED_LINKS_H

#include "base/random.h"
#include "base/word_bits.h"
#include "device/kernels/buffers.h"
#include "stage/odds.h"

#define QB_NO_WHOLE 0xffffffffU
#define QB_INVERTED_DETECTOR 0x80000000U /* The model's offset inverts the detector. */
#define QB_IMPOSSIBLE_LLR (691U << QB_QUANTIZED_BITS)

/* A pair as one of its parts sees it: the whole variable, and its part in the other half. */
typedef struct qb_link {
    u32 whole, partner;
} qb_link;

/* Each member that ends in _at is the place of a table, in words. */
typedef struct qb_half_tables {
    u32 num_variables, num_detectors;
    u32 detectors_at; /* Each detector's number in the whole model, or'ed with its inversion. */
    u32 parts_at;     /* Each whole variable's part, or QB_NO_WHOLE. */
    u32 pure_at;      /* For each variable, the whole that has no other part, or QB_NO_WHOLE. */
    u32 link_starts_at, links_at, observable_starts_at, observables_at;
    u32 marginals_at; /* Each variable's qb_part_llr under the model's priors, with no penalty. */
} qb_half_tables;

/* The tables start with this. */
typedef struct qb_split_tables {
    qb_half_tables halves[2];
    u32 num_variables, num_detectors, observable_words;
    u32 priors_at; /* The model's priors, as a row of stage/priors.h. */
    u32 check_starts_at, checks_at, classes_at;
    u32 soft_steps_at;
} qb_split_tables;

#define QB_SPLIT(buffers) ((GLOBAL const qb_split_tables *)(buffers).tables)
#define QB_TABLE(split, place) ((GLOBAL const u32 *)(split) + (place))

/* The whole model's row of priors for a shot. `prior_words` is the length of the rows in
 * second_input, or 0 if shots have the model's priors. */
INLINE GLOBAL const u32 *qb_whole_priors(qb_buffers buffers, u32 prior_words, u64 shot) {
    return prior_words ? (GLOBAL const u32 *)buffers.second_input + shot * prior_words
                       : QB_TABLE(buffers.tables, QB_SPLIT(buffers)->priors_at);
}

INLINE u32 qb_whole_llr(GLOBAL const u32 *priors, u32 whole) {
    return whole == QB_NO_WHOLE ? QB_IMPOSSIBLE_LLR : priors[QB_PRIORS_LLRS + whole];
}

/* The LLR that any error with this part happens, with `penalty` added to that of its pairs. */
INLINE u32 qb_part_llr(GLOBAL const qb_split_tables *split, u32 side, u32 part,
                       GLOBAL const u32 *priors, u32 penalty) {
    GLOBAL const qb_half_tables *tables = &split->halves[side];
    GLOBAL const u32 *starts = QB_TABLE(split, tables->link_starts_at) + part;
    GLOBAL const qb_link *links = (GLOBAL const qb_link *)QB_TABLE(split, tables->links_at);
    GLOBAL const u32 *soft_steps = QB_TABLE(split, split->soft_steps_at);
    u32 paired = QB_IMPOSSIBLE_LLR;
    for (u32 k = starts[0]; k < starts[1]; k++)
        paired = qb_either_llr(soft_steps, paired, qb_whole_llr(priors, links[k].whole));
    return qb_either_llr(soft_steps, qb_whole_llr(priors, QB_TABLE(split, tables->pure_at)[part]),
                         paired + penalty);
}

/* What the priors of one pass are made from. */
typedef struct qb_conditions {
    u64 jitter_key;
    u32 jitter;           /* The most by which an LLR is moved at random. */
    u32 unpaired_penalty; /* Is added to the LLR of a pair whose other part was not found. */
    u32 paired_penalty;   /* Is added to the LLR of a pair given that its other part was. */
} qb_conditions;

INLINE u32 qb_jittered(qb_conditions conditions, u32 variable, u32 llr) {
    const u64 draw = qb_random_at(conditions.jitter_key, variable) >> 32;
    const u32 raised = llr + (u32)(draw * conditions.jitter >> 31);
    return qb_is_impossible(llr) ? llr : qb_lowered(raised, conditions.jitter);
}

#endif
