/* Adds a window's committed variables to each shot's answer, and takes their detectors out of its
 * residual. An item is a shot. device/operation.h explains operations and their buffers.
 *
 *   tables        the kind's
 *   input         the window's records
 *   output        the shots' records, which start at 0
 *   counters      the shots' states
 *   extra         the timeline's variables
 *   second_input  the window's rows of priors, if shots have their own */
#ifndef QB_WINDOW_COMMIT_OPERATION_H
#define QB_WINDOW_COMMIT_OPERATION_H

#include "base/word_bits.h"
#include "stage/record.h"
#include "window/kind_tables.h"
#include "window/place.h"

typedef struct qb_commit_numbers {
    qb_window_place place;
    qb_record_layout whole, window;
    u32 prior_words; /* 0 if shots have the model's priors. */
} qb_commit_numbers;

/* A shot's effort is the sum of its windows', and it is as sure as the least sure of them. */
INLINE void qb_add_window_history(GLOBAL u32 *record, GLOBAL const u32 *own, bool is_first) {
    for (u32 k = 0; k < QB_RECORD_ANSWER; k++) {
        const u64 sum = (u64)record[k] + own[k];
        record[k] = sum >> 32 ? ~0U : (u32)sum;
    }
    for (u32 k = QB_RECORD_ANSWER; k < QB_RECORD_OBSERVABLES; k++)
        if (k != QB_RECORD_WEIGHT_LOW && k != QB_RECORD_WEIGHT_HIGH &&
            (is_first || own[k] < record[k]))
            record[k] = own[k];
}

INLINE void qb_flip_window_list(GLOBAL const u32 *starts, GLOBAL const u32 *items, u32 first,
                                u32 mask, GLOBAL u32 *bits) {
    for (u32 k = starts[0]; k < starts[1]; k++)
        qb_flip_word_bit(bits, (first + items[k]) & mask);
}

INLINE void qb_commit_item(const qb_commit_numbers *numbers, qb_buffers buffers, u64 shot) {
    GLOBAL const qb_kind_tables *kind = (GLOBAL const qb_kind_tables *)buffers.tables;
    const qb_window_place place = numbers->place;
    GLOBAL const u32 *own = (GLOBAL const u32 *)buffers.input + shot * numbers->window.words;
    GLOBAL u32 *record = (GLOBAL u32 *)buffers.output + shot * numbers->whole.words;
    GLOBAL u32 *state = buffers.counters + shot * place.state_words;
    u64 weight = qb_record_weight(record);
    qb_add_window_history(record, own, place.is_first);
    QB_FOR_EACH_SET_BIT(v, own + numbers->window.variables_at, kind->num_committed) {
        const u32 position = place.first_variable + v;
        if (v >= kind->num_committed)
            break;
        qb_flip_window_list(QB_KIND_TABLE(kind, check_starts) + v, QB_KIND_TABLE(kind, checks),
                            place.first_detector, place.bit_mask, state);
        qb_flip_window_list(QB_KIND_TABLE(kind, observable_starts) + v,
                            QB_KIND_TABLE(kind, observables), 0, ~0U,
                            record + QB_RECORD_OBSERVABLES);
        if (numbers->whole.variables_at)
            qb_flip_word_bit(record + numbers->whole.variables_at,
                             ((GLOBAL const u32 *)buffers.extra)[position]);
        if (!place.recent_at)
            continue;
        const u64 amount =
            numbers->prior_words
                ? qb_own_weight(
                      (GLOBAL const u32 *)buffers.second_input + shot * numbers->prior_words, v)
                : QB_KIND_TABLE(kind, weights)[v];
        bool is_undone = false;
        if (position >= place.first_recent) {
            is_undone = qb_word_bit(state + place.recent_at, position - place.first_recent);
            qb_flip_word_bit(state + place.recent_at, position - place.first_recent);
        }
        weight = is_undone ? weight - amount : weight + amount;
    }
    qb_record_set_weight(record, weight);
}

#endif
