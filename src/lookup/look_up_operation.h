/* Answers each shot whose syndrome is empty or is that of one variable. A shot with its own priors
 * has an answer already, and gets that variable only if it is lighter. An item is a shot.
 * device/operation.h explains operations and their buffers.
 *
 *   tables        at the places that the numbers give
 *   input         the shots' events
 *   output        the records, which start at 0 unless the shots have their own priors
 *   second_input  those priors */
#ifndef QB_LOOKUP_LOOK_UP_OPERATION_H
#define QB_LOOKUP_LOOK_UP_OPERATION_H

#include "base/word_bits.h"
#include "device/kernels/buffers.h"
#include "lookup/answer.h"
#include "model/detector_hash.h"
#include "stage/priors.h"

typedef struct qb_look_up_numbers {
    /* The places of tables, in bytes. The slots and hashes are those of model/symptom_index.h. */
    u64 hashes_at, slots_at, answers_at, weights_at, observable_starts_at, observables_at,
        offset_at;
    qb_record_layout record;
    u32 num_slots, num_detectors;
    u32 most_events; /* Of any variable. */
    u32 prior_words; /* 0 if shots have the model's priors. */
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

/* Returns the variable with this hash, plus 1, or 0 if there is none. */
INLINE u32 qb_find_hash(const qb_look_up_numbers *numbers, qb_buffers buffers, u64 hash) {
    for (u32 at = (u32)hash;; at++) {
        const u32 found = QB_LOOK_UP_TABLE(u32, slots)[at & (numbers->num_slots - 1)];
        if (!found || QB_LOOK_UP_TABLE(u64, hashes)[found - 1] == hash)
            return found;
    }
}

INLINE void qb_add_looked_up(const qb_look_up_numbers *numbers, qb_buffers buffers, u32 variable,
                             u32 weight, GLOBAL u32 *record) {
    GLOBAL const u32 *starts = QB_LOOK_UP_TABLE(u32, observable_starts) + variable;
    for (u32 at = starts[0]; at < starts[1]; at++)
        qb_flip_word_bit(record + QB_RECORD_OBSERVABLES, QB_LOOK_UP_TABLE(u32, observables)[at]);
    if (numbers->record.variables_at)
        qb_flip_word_bit(record + numbers->record.variables_at, variable);
    qb_record_set_weight(record, qb_record_weight(record) + weight);
}

INLINE void qb_mark_looked_up(GLOBAL u32 *record, u32 gap) {
    record[QB_RECORD_CONVERGED] = true;
    record[QB_RECORD_SOLUTIONS] = 1;
    record[QB_RECORD_GAP] = gap;
}

/* The answer that is replaced counts as the rival, whatever its class. */
INLINE void qb_take_if_lighter(const qb_look_up_numbers *numbers, qb_buffers buffers, u32 variable,
                               u32 weight, GLOBAL u32 *record) {
    if (qb_is_ruled_out(weight) || weight >= qb_record_weight(record))
        return;
    const u64 saving = qb_record_weight(record) - weight;
    for (u32 k = 0, end = qb_record_flips_end(numbers->record); k < end; k++)
        record[k] = 0;
    qb_add_looked_up(numbers, buffers, variable, weight, record);
    qb_mark_looked_up(record, saving < QB_NO_RIVAL ? (u32)saving : QB_NO_RIVAL);
}

INLINE void qb_look_up_item(const qb_look_up_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->record.words;
    u64 hash = 0;
    if (!qb_hash_syndrome(numbers, buffers, shot, &hash))
        return;
    if (!hash && !numbers->prior_words)
        qb_mark_looked_up(record, QB_NO_RIVAL);
    const u32 found = hash ? qb_find_hash(numbers, buffers, hash) : 0;
    if (!found)
        return;
    if (numbers->prior_words) {
        GLOBAL const u32 *priors =
            (GLOBAL const u32 *)buffers.second_input + shot * numbers->prior_words;
        qb_take_if_lighter(numbers, buffers, found - 1, qb_own_weight(priors, found - 1), record);
        return;
    }
    GLOBAL const qb_known_answer *answer = QB_LOOK_UP_TABLE(qb_known_answer, answers) + (found - 1);
    for (u32 k = 0; k < answer->count; k++)
        qb_add_looked_up(numbers, buffers, answer->variables[k],
                         QB_LOOK_UP_TABLE(u32, weights)[answer->variables[k]], record);
    qb_mark_looked_up(record, answer->gap);
}

#endif
