/* The variables' half of an iteration, as flood_state.h describes. An item is a listed shot's
 * variable, or one more that notes whether the shot is over. */
#ifndef QB_BELIEF_FLOOD_VARIABLES_OPERATION_H
#define QB_BELIEF_FLOOD_VARIABLES_OPERATION_H

#include "belief/flood_state.h"
#include "belief/logarithm.h"

typedef qb_flood_numbers qb_flood_variables_numbers;

INLINE void qb_flood_variables_item(const qb_flood_numbers *numbers, qb_buffers buffers, u64 item) {
    GLOBAL const qb_band_tables *tables = (GLOBAL const qb_band_tables *)buffers.tables;
    const u32 count = tables->num_variables, variable = (u32)(item % (count + 1));
    const qb_flood_shot shot = qb_listed_flood_shot(buffers, item / (count + 1));
    const bool goes_on = qb_is_stamped(shot, numbers->iteration);
    if (variable == count)
        shot.status[QB_FLOOD_IS_OVER] = !goes_on;
    if (variable == count || !goes_on)
        return;
    GLOBAL const u32 *starts = QB_BAND_TABLE(tables, u32, edge_starts) + variable;
    double total = QB_BAND_TABLE(tables, double, priors)[variable];
    if (numbers->priors.words)
        total = qb_odds_of_llr(
            qb_own_prior((GLOBAL const u32 *)buffers.input + shot.index * numbers->priors.words,
                         numbers->priors, QB_FLOAT64, variable));
    for (u32 edge = starts[0]; numbers->iteration && edge < starts[1]; edge++)
        total = qb_total_with(total, shot.odds[QB_BAND_TABLE(tables, u32, slots)[edge]]);
    shot.totals[variable] = total;
}

#endif
