/* Samples shots, one to an item, as sampler.h describes. device/operation.h explains operations and
 * their buffers.
 *
 *   tables  the sampler's
 *   output  a packed row of detection events for each shot
 *   extra   a packed row of true observable flips for each shot */
#ifndef QB_SAMPLE_SAMPLE_OPERATION_H
#define QB_SAMPLE_SAMPLE_OPERATION_H

#include "base/random.h"
#include "device/kernels/buffers.h"

/* Members whose names end in `_at` are places in the tables, in bytes. */

/* A lottery picks outcome k for the 64 random bits above limits[k - 1] and up to limits[k]. The
 * search for k starts at the guide of the bits' highest `guide_bits`. */
typedef struct qb_lottery {
    u64 limits_at, guides_at, guide_bits;
} qb_lottery;

/* What errors do to one of a shot's two rows: each error's list of bits, and the row's offset. */
typedef struct qb_effects {
    u64 starts_at, items_at, offset_at;
    u64 row_bytes; /* 0 if the row is not wanted. */
} qb_effects;

typedef struct qb_sample_numbers {
    u64 key, first_shot;
    u64 fewest_flips;
    qb_lottery more_flips;
    /* Its outcomes are the variables, the undetectable errors, from `first_heralded` the heralded
     * errors, and lastly `no_error`. */
    qb_lottery errors;
    u64 first_heralded, no_error;
    u64 heralded_at; /* For each heralded error, its herald and then its row of effects, as u32s. */
    qb_effects detectors, observables;
} qb_sample_numbers;

INLINE u32 qb_draw(GLOBAL const u8 *tables, qb_lottery lottery, u64 bits) {
    GLOBAL const u64 *limits = (GLOBAL const u64 *)(tables + lottery.limits_at);
    u32 outcome =
        ((GLOBAL const u32 *)(tables + lottery.guides_at))[bits >> (64 - lottery.guide_bits)];
    while (limits[outcome] < bits)
        outcome++;
    return outcome;
}

INLINE void qb_start_row(GLOBAL const u8 *tables, qb_effects effects, GLOBAL u8 *rows, u64 shot) {
    for (u64 k = 0; k < effects.row_bytes; k++)
        rows[shot * effects.row_bytes + k] = tables[effects.offset_at + k];
}

INLINE void qb_apply_error(GLOBAL const u8 *tables, qb_effects effects, u32 error, GLOBAL u8 *rows,
                           u64 shot) {
    GLOBAL const u32 *starts = (GLOBAL const u32 *)(tables + effects.starts_at) + error;
    GLOBAL const u32 *items = (GLOBAL const u32 *)(tables + effects.items_at);
    for (u32 k = starts[0], end = starts[1]; k < end; k++)
        rows[shot * effects.row_bytes + items[k] / 8] ^= (u8)(1U << items[k] % 8);
}

/* The next two use the tables, the output and the extra buffer as this operation does. */
INLINE void qb_start_shot(const qb_sample_numbers *numbers, qb_buffers buffers, u64 shot) {
    qb_start_row(buffers.tables, numbers->detectors, buffers.output, shot);
    qb_start_row(buffers.tables, numbers->observables, buffers.extra, shot);
}

INLINE void qb_add_flip(const qb_sample_numbers *numbers, qb_buffers buffers, u32 error, u64 shot) {
    if (error == numbers->no_error)
        return;
    if (error >= numbers->first_heralded) {
        GLOBAL const u32 *pair = (GLOBAL const u32 *)(buffers.tables + numbers->heralded_at) +
                                 2 * (error - numbers->first_heralded);
        GLOBAL u8 *herald = buffers.output + shot * numbers->detectors.row_bytes + pair[0] / 8;
        if (*herald >> pair[0] % 8 & 1)
            return;
        *herald |= (u8)(1U << pair[0] % 8);
        error = pair[1];
    }
    qb_apply_error(buffers.tables, numbers->detectors, error, buffers.output, shot);
    if (numbers->observables.row_bytes)
        qb_apply_error(buffers.tables, numbers->observables, error, buffers.extra, shot);
}

INLINE u32 qb_draw_flip_count(const qb_sample_numbers *numbers, GLOBAL const u8 *tables, u64 bits) {
    return (u32)numbers->fewest_flips + qb_draw(tables, numbers->more_flips, bits);
}

INLINE void qb_sample_item(const qb_sample_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const u8 *tables = buffers.tables;
    const u64 key = qb_random_at(numbers->key, numbers->first_shot + shot);
    qb_start_shot(numbers, buffers, shot);
    for (u32 left = qb_draw_flip_count(numbers, tables, qb_random_at(key, 0)); left; left--)
        qb_add_flip(numbers, buffers, qb_draw(tables, numbers->errors, qb_random_at(key, left)),
                    shot);
}

#endif
