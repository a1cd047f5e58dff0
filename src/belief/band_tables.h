/* The tables for product-sum BP in parallel. This file is portable.
 *
 * Checks of one degree are dealt into *bands* of `width` checks, which a vector's lanes or a GPU's
 * neighbouring threads update together. A *seat* is a check's place, band by band, and a band's
 * last seats may be empty. A *slot* is the place of an edge's odds: a band's k-th edges lie side by
 * side.
 */
#ifndef QB_BELIEF_BAND_TABLES_H
#define QB_BELIEF_BAND_TABLES_H

#include "base/portable.h"

/* An entry of `seats` is a detector, with this bit set if the model's offset inverts it. */
#define QB_INVERTED_SEAT 0x80000000U
#define QB_EMPTY_SEAT 0x7fffffffU

/* The tables start with this. Members whose names end in `_at` are places in bytes, of u32s unless
 * stated. */
typedef struct qb_band_tables {
    u32 width, num_bands, num_slots, num_variables, event_bytes, unused;
    u64 priors_at;      /* Each variable's odds, as doubles. */
    u64 band_starts_at; /* Each band's first slot, and then their number. */
    u64 seats_at;
    u64 variables_at; /* For each slot. That of an empty seat is variable 0, and is never read back.
                       */
    u64 edge_starts_at, slots_at; /* Each variable's slots. */
    u64 weights_at, observable_starts_at, observables_at;
} qb_band_tables;

#define QB_BAND_TABLE(tables, type, name)                                                          \
    ((GLOBAL const type *)((GLOBAL const u8 *)(tables) + (tables)->name##_at))

INLINE bool qb_seat_has_fired(u32 entry, GLOBAL const u8 *events) {
    const u32 detector = entry & ~QB_INVERTED_SEAT;
    return entry != QB_EMPTY_SEAT && ((events[detector / 8] >> detector % 8 ^ entry >> 31) & 1);
}

#endif
