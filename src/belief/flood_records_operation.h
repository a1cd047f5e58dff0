/* Writes the records, which start at 0, once the shots of flood_state.h are over. An item is a
 * shot.
 */
#ifndef QB_BELIEF_FLOOD_RECORDS_OPERATION_H
#define QB_BELIEF_FLOOD_RECORDS_OPERATION_H

#include "base/word_bits.h"
#include "belief/flood_state.h"
#include "belief/logarithm.h"
#include "belief/one_leg.h"

typedef qb_flood_numbers qb_flood_records_numbers;

INLINE void qb_flood_records_item(const qb_flood_numbers *numbers, qb_buffers buffers, u64 index) {
    const qb_flood_shot shot = qb_flood_shot_at(buffers, index);
    GLOBAL const qb_band_tables *tables = shot.tables;
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + index * numbers->record.words;
    GLOBAL const u32 *starts = QB_BAND_TABLE(tables, u32, observable_starts);
    GLOBAL const u32 *stamps = shot.status + QB_FLOOD_STAMPS;
    const u32 last_stamp = stamps[stamps[1] > stamps[0]], most = numbers->most_iterations;
    bool solved = last_stamp <= most;
    u64 weight = 0;
    for (u32 v = 0; v < tables->num_variables; v++) {
        if (shot.totals[v] < 1)
            continue;
        u32 own = QB_BAND_TABLE(tables, u32, weights)[v];
        if (numbers->priors.words) {
            own =
                qb_own_weight((GLOBAL const u32 *)buffers.input + index * numbers->priors.words, v);
            solved &= !qb_is_ruled_out(own);
        }
        weight += own;
        for (u32 k = starts[v]; k < starts[v + 1]; k++)
            qb_flip_word_bit(record + QB_RECORD_OBSERVABLES,
                             QB_BAND_TABLE(tables, u32, observables)[k]);
        if (numbers->record.variables_at)
            qb_flip_word_bit(record + numbers->record.variables_at, v);
    }
    /* A model without checks has nothing to stamp its shots, but they too count their iterations.
     */
    const u32 fewest = numbers->early_exit ? 1 : most;
    qb_record_one_leg(record, solved,
                      last_stamp > most ? most
                      : last_stamp      ? last_stamp
                                        : fewest,
                      weight);
    if (!numbers->record.posteriors_at || (solved && numbers->posteriors_only_if_unsolved))
        return;
    for (u32 v = 0; v < tables->num_variables; v++)
        ((GLOBAL double *)(record + numbers->record.posteriors_at))[v] =
            qb_llr_of_odds(shot.totals[v]);
}

#endif
