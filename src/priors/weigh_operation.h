/* Works out the rows of stage/priors.h from the probabilities that shots give their errors, by the
 * rules of model/model.h. Each row starts as the model's own, and an item updates it for one
 * symptom. device/operation.h explains operations and their buffers.
 *
 *   tables    the model's, at the places that the numbers give
 *   input     the given probabilities
 *   output    the rows
 *   counters  a qb_doubts
 *   extra     the detection events, for the heralds among them */
#ifndef QB_PRIORS_WEIGH_OPERATION_H
#define QB_PRIORS_WEIGH_OPERATION_H

#include "base/double_view.h"
#include "device/kernels/buffers.h"
#include "stage/prior_rows.h"

/* The form of the input. Sparse rows are a u32 start for each shot and one more, then the entries'
 * errors as u32s at `given_errors_at`, and their probabilities as doubles at `given_values_at`. */
enum { QB_GIVEN_NONE, QB_GIVEN_DOUBLES, QB_GIVEN_FLOATS, QB_GIVEN_SPARSE };

#define QB_NO_HERALD 0xffffffffU

/* An error of the model. The table has them symptom by symptom, and otherwise in order. */
typedef struct qb_weighed_error {
    double probability;
    u32 error, herald;
} qb_weighed_error;

/* Members whose names end in `_at` are places in bytes. The exceptions are `event_flips_at` and
 * `observable_flips_at`, which are words of a row. There each row has packed bits: the XOR of the
 * symptoms of the errors that are likelier than not in the shot or in the model, but not in both.
 */
typedef struct qb_weigh_numbers {
    u64 errors_at, error_starts_at, symptoms_at, herald_priors_at;
    u64 detector_starts_at, detectors_at, observable_starts_at, observables_at;
    u64 given_errors_at, given_values_at;
    qb_prior_layout layout;
    u32 event_flips_at, observable_flips_at;
    u32 num_errors, num_variables, event_bytes, precision, form;
    /* A shot has an item for each symptom or, if `by_entry`, for each entry of the longest row. */
    u32 items_per_shot, by_entry;
    u32 doubt_capacity; /* If 0, this is the host, whose own logarithm leaves no doubt. */
} qb_weigh_numbers;

/* What a device leaves to the host: a variable whose LLR lies so near a rounding boundary that only
 * the host's logarithm can tell the side, or an error whose probability is outside [0, 1]. */
typedef struct qb_doubt {
    double probability;
    u32 shot, index;
} qb_doubt;

typedef struct qb_doubts {
    u32 count, unused; /* The count goes on past the capacity. The doubts follow. */
} qb_doubts;

#define WEIGH_TABLE(type, name) ((GLOBAL const type *)(buffers.tables + numbers->name##_at))

INLINE void qb_add_doubt(const qb_weigh_numbers *numbers, qb_buffers buffers, double probability,
                         u64 shot, u32 index) {
    const qb_doubt doubt = {probability, (u32)shot, index};
    if (!numbers->doubt_capacity)
        return;
    const u32 place = global_add(buffers.counters, 1U);
    if (place < numbers->doubt_capacity)
        ((GLOBAL qb_doubt *)(buffers.counters + sizeof(qb_doubts) / 4))[place] = doubt;
}

/* The natural logarithm of a number of at least 1, to within a few units in the last place, and
 * with the same bits everywhere. It sums the series of 2 atanh((m - 1) / (m + 1)). */
INLINE double qb_portable_log(double x) {
    qb_double_view view;
    view.value = x;
    /* The mantissa m lies between the square roots of 1/2 and of 2. */
    const u64 exponent = (view.bits - 0x3fe6a09e667f3bcdUL) >> 52;
    view.bits -= exponent << 52;
    const double s = (view.value - 1) / (view.value + 1), t = s * s;
    const double high =
        1.0 / 13 + t * (1.0 / 15 + t * (1.0 / 17 + t * (1.0 / 19 + t * (1.0 / 21))));
    const double low = 1.0 / 5 + t * (1.0 / 7 + t * (1.0 / 9 + t * (1.0 / 11 + t * high)));
    return (double)exponent * 0.6931471805599453 + 2 * (s + s * t * (1.0 / 3 + t * low));
}

INLINE void qb_set_probability(const qb_weigh_numbers *numbers, qb_buffers buffers, GLOBAL u32 *row,
                               u64 shot, u32 variable, double probability) {
    const double odds = qb_odds_against(probability);
#ifdef QB_HOST
    if (!numbers->doubt_capacity) {
        qb_set_own_llr(row, numbers->layout, numbers->precision, variable, __builtin_log(odds));
        return;
    }
#endif
    /* A decoder built with these priors would use the host's logarithm, which is within `margin`.
     */
    const double llr = qb_portable_log(odds), margin = llr / (1UL << 48);
    qb_set_own_llr(row, numbers->layout, numbers->precision, variable, llr);
    if (qb_quantize(llr - margin) != qb_quantize(llr + margin) ||
        (numbers->precision != QB_FIXED && (float)(llr - margin) != (float)(llr + margin)))
        qb_add_doubt(numbers, buffers, probability, shot, variable);
}

/* Returns the first of a shot's sparse entries that is not before `error`. */
INLINE u32 qb_find_entry(GLOBAL const u32 *errors, u32 first, u32 end, u32 error) {
    while (first < end) {
        const u32 middle = first + (end - first) / 2;
        if (errors[middle] < error)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

INLINE void qb_flip_listed_bits(GLOBAL u32 *bits, GLOBAL const u32 *starts,
                                GLOBAL const u32 *items) {
    for (u32 k = starts[0]; k < starts[1]; k++)
        global_xor(bits + items[k] / 32, 1U << items[k] % 32);
}

/* Gives an error's probability in a shot. Several sparse entries may name errors of one symptom,
 * and only the first one's item weighs it. So with `by_entry`, this returns false if the error's
 * entry comes before `entry`, which is the item's own. */
INLINE bool qb_shots_probability(const qb_weigh_numbers *numbers, qb_buffers buffers, u64 shot,
                                 u32 entry, qb_weighed_error known, double *probability) {
    *probability = known.probability;
    if (numbers->form == QB_GIVEN_DOUBLES)
        *probability =
            ((GLOBAL const double *)buffers.input)[shot * numbers->num_errors + known.error];
    if (numbers->form == QB_GIVEN_FLOATS)
        *probability =
            ((GLOBAL const float *)buffers.input)[shot * numbers->num_errors + known.error];
    if (numbers->form != QB_GIVEN_SPARSE)
        return true;
    GLOBAL const u32 *starts = (GLOBAL const u32 *)buffers.input + shot;
    GLOBAL const u32 *errors = (GLOBAL const u32 *)(buffers.input + numbers->given_errors_at);
    const u32 found = numbers->by_entry && errors[entry] == known.error
                          ? entry
                          : qb_find_entry(errors, starts[0], starts[1], known.error);
    if (found == starts[1] || errors[found] != known.error)
        return true;
    *probability = ((GLOBAL const double *)(buffers.input + numbers->given_values_at))[found];
    return !numbers->by_entry || found >= entry;
}

INLINE void qb_weigh_symptom(const qb_weigh_numbers *numbers, qb_buffers buffers, u64 shot,
                             u32 symptom, u32 entry) {
    GLOBAL const u32 *starts = WEIGH_TABLE(u32, error_starts) + symptom;
    GLOBAL const u8 *events = buffers.extra + shot * numbers->event_bytes;
    double merged = 0;
    bool changed = false, inverted = false;
    for (u32 k = starts[0]; k < starts[1]; k++) {
        const qb_weighed_error known = WEIGH_TABLE(qb_weighed_error, errors)[k];
        double p;
        if (!qb_shots_probability(numbers, buffers, shot, entry, known, &p))
            return;
        if (!(p >= 0 && p <= 1)) {
            qb_add_doubt(numbers, buffers, p, shot, known.error);
            return;
        }
        if (known.herald != QB_NO_HERALD && events[known.herald / 8] >> known.herald % 8 & 1)
            p = WEIGH_TABLE(double, herald_priors)[k];
        changed |= p != known.probability;
        inverted ^= (p > 0.5) != (known.probability > 0.5);
        if (p != 0)
            merged = qb_merged_probability(merged, p > 0.5 ? 1 - p : p);
    }
    GLOBAL u32 *row = (GLOBAL u32 *)buffers.output + shot * numbers->layout.words;
    if (changed && symptom < numbers->num_variables)
        qb_set_probability(numbers, buffers, row, shot, symptom, merged);
    if (!inverted)
        return;
    qb_flip_listed_bits(row + numbers->event_flips_at, WEIGH_TABLE(u32, detector_starts) + symptom,
                        WEIGH_TABLE(u32, detectors));
    qb_flip_listed_bits(row + numbers->observable_flips_at,
                        WEIGH_TABLE(u32, observable_starts) + symptom,
                        WEIGH_TABLE(u32, observables));
}

INLINE void qb_weigh_item(const qb_weigh_numbers *numbers, qb_buffers buffers, u64 item) {
    const u64 shot = item / numbers->items_per_shot;
    u32 symptom = (u32)(item - shot * numbers->items_per_shot), entry = 0;
    if (numbers->by_entry) {
        GLOBAL const u32 *starts = (GLOBAL const u32 *)buffers.input + shot;
        entry = starts[0] + symptom;
        if (entry >= starts[1])
            return;
        const u32 error = ((GLOBAL const u32 *)(buffers.input + numbers->given_errors_at))[entry];
        symptom = WEIGH_TABLE(u32, symptoms)[error];
    }
    qb_weigh_symptom(numbers, buffers, shot, symptom, entry);
}

#endif
