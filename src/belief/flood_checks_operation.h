/* The checks' half of an iteration, as flood_state.h describes. An item is a listed shot's seat. */
#ifndef QB_BELIEF_FLOOD_CHECKS_OPERATION_H
#define QB_BELIEF_FLOOD_CHECKS_OPERATION_H

#include "belief/flood_state.h"

typedef qb_flood_numbers qb_flood_checks_numbers;

INLINE void qb_flood_checks_item(const qb_flood_numbers *numbers, qb_buffers buffers, u64 item) {
    GLOBAL const qb_band_tables *tables = (GLOBAL const qb_band_tables *)buffers.tables;
    const u32 width = tables->width, seats = tables->num_bands * width, seat = (u32)(item % seats);
    const u32 entry = QB_BAND_TABLE(tables, u32, seats)[seat], iteration = numbers->iteration;
    const qb_flood_shot shot = qb_listed_flood_shot(buffers, item / seats);
    if (entry == QB_EMPTY_SEAT || !qb_is_stamped(shot, iteration - 1))
        return;
    GLOBAL const u32 *starts = QB_BAND_TABLE(tables, u32, band_starts) + seat / width;
    GLOBAL const u32 *variables = QB_BAND_TABLE(tables, u32, variables);
    const u32 first = starts[0] + seat % width, end = starts[1] + seat % width;
    const bool fired = qb_seat_has_fired(entry, buffers.input + shot.index * tables->event_bytes);
    bool is_unexplained = fired;
    qb_parity before = {fired ? 0.0 : 1.0, fired ? 1.0 : 0.0}, after = qb_parity_of_none();
    for (u32 slot = first; slot < end; slot += width) {
        const double total = shot.totals[variables[slot]];
        is_unexplained ^= total >= 1;
        shot.scratch[slot] = before.even;
        shot.scratch[tables->num_slots + slot] = before.odd;
        before =
            qb_join_parities(before, qb_parity_told(total, iteration > 1 ? shot.odds[slot] : 1));
    }
    for (u32 slot = end; slot > first;) {
        slot -= width;
        const qb_parity earlier = {shot.scratch[slot], shot.scratch[tables->num_slots + slot]};
        const qb_parity own =
            qb_parity_told(shot.totals[variables[slot]], iteration > 1 ? shot.odds[slot] : 1);
        shot.odds[slot] = qb_odds_sent(qb_join_parities(earlier, after));
        after = qb_join_parities(after, own);
    }
    const bool must_go_on =
        iteration == 1 || (!numbers->early_exit && iteration <= numbers->most_iterations);
    if (is_unexplained || (must_go_on && seat == 0))
        global_max(shot.status + QB_FLOOD_STAMPS + iteration % 2, iteration);
}

#endif
