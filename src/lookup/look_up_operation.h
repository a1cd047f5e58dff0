/* Answers each shot whose syndrome is empty or is that of one variable. An item is a shot.
 * device/operation.h explains operations and their buffers.
 *
 *   tables  at the places that the numbers give
 *   input   the shots' events
 *   output  the records, which start at 0 */
#ifndef QB_LOOKUP_LOOK_UP_OPERATION_H
#define QB_LOOKUP_LOOK_UP_OPERATION_H

#include "base/word_bits.h"
#include "device/kernels/buffers.h"
#include "lookup/answer.h"
#include "model/detector_hash.h"

typedef struct qb_look_up_numbers {
    /* The places of tables, in bytes. The slots and hashes are those of model/symptom_index.h. */
    u64 hashes_at, slots_at, answers_at, weights_at, observable_starts_at, observables_at,
        offset_at;
    qb_record_layout record;
    u32 num_slots, num_detectors;
    u32 most_events; /* Of any variable. */
} qb_look_up_numbers;

#define QB_LOOK_UP_TABLE(type, name) ((GLOBAL const type *)(buffers.tables + numbers->name##_at))

/* Returns false as soon as the shot has too many events to be in the table. */
INLINE bool qb_hash_syndrome(const qb_look_up_numbers *numbers, qb_buffers buffers, u64 shot,
                             u64 *hash) {
    const u32 bytes = (numbers->num_detectors + 7) / 8;
    u32 events = 0;
    for (u32 k = 0; k < bytes && events <= numbers->most_events; k++) {
        u32 bits = buffers.input[shot * bytes + k] ^ QB_LOOK_UP_TABLE(u8, offset)[k];
        for (; bits; bits &= bits - 1) {
            const u32 detector = 8 * k + qb_lowest_bit(bits);
            if (detector < numbers->num_detectors) {
                *hash ^= qb_detector_hash(detector);
                events++;
            }
        }
    }
    return events <= numbers->most_events;
}

INLINE void qb_write_known_answer(const qb_look_up_numbers *numbers, qb_buffers buffers,
                                  GLOBAL const qb_known_answer *answer, GLOBAL u32 *record) {
    u64 weight = 0;
    for (u32 k = 0; k < answer->count; k++) {
        const u32 variable = answer->variables[k];
        GLOBAL const u32 *starts = QB_LOOK_UP_TABLE(u32, observable_starts) + variable;
        for (u32 at = starts[0]; at < starts[1]; at++)
            qb_flip_word_bit(record + QB_RECORD_OBSERVABLES,
                             QB_LOOK_UP_TABLE(u32, observables)[at]);
        if (numbers->record.variables_at)
            qb_flip_word_bit(record + numbers->record.variables_at, variable);
        weight += QB_LOOK_UP_TABLE(u32, weights)[variable];
    }
    qb_record_set_weight(record, weight);
    record[QB_RECORD_GAP] = answer->gap;
}

INLINE void qb_look_up_item(const qb_look_up_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->record.words;
    u64 hash = 0;
    if (!qb_hash_syndrome(numbers, buffers, shot, &hash))
        return;
    if (hash) {
        u32 found;
        for (u32 at = (u32)hash;; at++) {
            found = QB_LOOK_UP_TABLE(u32, slots)[at & (numbers->num_slots - 1)];
            if (!found)
                return;
            if (QB_LOOK_UP_TABLE(u64, hashes)[found - 1] == hash)
                break;
        }
        qb_write_known_answer(numbers, buffers,
                              QB_LOOK_UP_TABLE(qb_known_answer, answers) + (found - 1), record);
    } else {
        record[QB_RECORD_GAP] = QB_NO_RIVAL;
    }
    record[QB_RECORD_CONVERGED] = true;
    record[QB_RECORD_SOLUTIONS] = 1;
}

#endif
