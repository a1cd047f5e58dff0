/* The steps of min-sum and Relay-BP, on vectors. across_shots.h uses them with a shot in each lane,
 * and within_shot.h with a check or a variable in each lane. */
#ifndef QB_RELAY_CPU_RULES_H
#define QB_RELAY_CPU_RULES_H

#include "relay/cpu/layout.h"
#include "relay/cpu/simd.h"
#include "stage/prior_rows.h"

/* Loops over this many edges or fewer are unrolled, with the messages in registers. */
enum { UNROLLED_DEGREE = 9 };
#ifdef __clang__
/* The same loops also serve degrees that are not known until run time. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 9")
#endif
#define FOR_EACH_UNROLLED_DEGREE(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)

/* A summary of the messages that a check has received so far: the two smallest magnitudes, and a
 * number whose sign is the product of the messages' signs. */
typedef struct minima {
    vec smallest, second, signs;
} minima;

/* What a check sends back: `to_smallest` goes to a variable whose message had the magnitude
 * `smallest`, and `to_others` goes to the rest. Both carry the product of all the signs, from which
 * `answer` removes the receiver's own. */
typedef struct answers {
    vec smallest, to_smallest, to_others;
} answers;

INLINE minima nothing_heard(vec limit) {
    return (minima){limit, limit, splat(0)};
}

INLINE void hear(minima *heard, vec message) {
    const vec size = magnitude(message), smallest = heard->smallest;
    heard->smallest = smaller(smallest, size);
    heard->second = smaller(heard->second, larger(smallest, size));
    heard->signs = (vec)((bits)heard->signs ^ (bits)message);
}

INLINE sums multiply(sums factor, sums a) {
    for (int h = 0; h < HALVES; h++)
#if FIXED
        a.halves[h] = multiply_rounding(factor.halves[h], a.halves[h]);
#else
        a.halves[h] *= factor.halves[h];
#endif
    return a;
}

/* Turns a check's summary into its answers. `fired` is set in the lanes where the check has a
 * detection event. `scale` is NULL for a scale of 1. */
INLINE answers conclude(minima heard, bits fired, const sums *scale) {
    const vec signs = (vec)((bits)heard.signs ^ fired);
    vec first = heard.smallest, second = heard.second;
    if (scale) {
        first = to_vec(multiply(*scale, to_sums(first)));
        second = to_vec(multiply(*scale, to_sums(second)));
    }
    return (answers){heard.smallest, times_sign(second, signs), times_sign(first, signs)};
}

INLINE vec answer(const answers *said, vec message) {
    return times_sign(
        choose_equal(magnitude(message), said->smallest, said->to_smallest, said->to_others),
        message);
}

#if FIXED
INLINE sums add(sums a, sums b) {
    return (sums){{a.halves[0] + b.halves[0], a.halves[1] + b.halves[1]}};
}

INLINE sums subtract(sums a, sums b) {
    return (sums){{a.halves[0] - b.halves[0], a.halves[1] - b.halves[1]}};
}

INLINE sums clamp(sums a, sums limit) {
    for (int h = 0; h < HALVES; h++)
        a.halves[h] = clamp_half(a.halves[h], -limit.halves[h], limit.halves[h]);
    return a;
}

INLINE sums bias_of(sums prior, sums gamma, sums posterior) {
    return add(prior, multiply(gamma, subtract(posterior, prior)));
}

/* A bias and this many messages still fit in 16 bits. */
enum { MOST_TERMS = 250 };

INLINE sums add_messages(sums total, const vec *messages, size_t count) {
    UNROLL
    for (size_t k = 0; k < count; k += 2)
        total = add(total, add_widely(messages[k], k + 1 < count ? messages[k + 1] : splat(0)));
    return total;
}

/* Adds more messages than a 16-bit sum can hold. A total past 1024 saturates every outgoing message
 * and the posterior, so clamping it there changes no result. */
static sums add_very_many(sums part, const vec *messages, size_t count) {
    int32_t totals[LANES] = {0};
    sum_number *numbers = (sum_number *)&part;
    for (size_t done = 0; done < count; done += MOST_TERMS) {
        part = add_messages(done ? splat_sums(0) : part, messages + done,
                            qb_min(count - done, MOST_TERMS));
        FOR_EACH_LANE {
            totals[lane] += numbers[lane];
        }
    }
    FOR_EACH_LANE {
        const int32_t total = totals[lane];
        numbers[lane] = (sum_number)(total > 1024 ? 1024 : total < -1024 ? -1024 : total);
    }
    return part;
}

/* Updates a variable: replaces each message by the bias plus the other messages, and the bias by
 * the posterior, which is the sum of all. Returns the lanes in which the posterior is not positive,
 * where the variable flips. `spare` is scratch for `degree` vectors, which only floats need. */
INLINE uint64_t exchange(sums *bias, vec *messages, size_t degree, vec *spare) {
    (void)spare;
    const sums total = *bias = degree <= MOST_TERMS ? add_messages(*bias, messages, degree)
                                                    : add_very_many(*bias, messages, degree);
    /* The total is split into two bytes of the same sign, so that each message can be subtracted in
     * 8 bits, without widening it. This is exact: if either step saturates, so does the true
     * result. */
    const sums half_down = {{total.halves[0] >> 1, total.halves[1] >> 1}};
    const vec lower = narrow(half_down), upper = narrow(subtract(total, half_down));
    UNROLL
    for (size_t k = 0; k < degree; k++)
        messages[k] = add_saturating(subtract_saturating(lower, messages[k]), upper);
    return not_positive(upper);
}
#else
INLINE sums clamp(sums a, sums limit) {
    return to_sums(larger(smaller(to_vec(a), to_vec(limit)), -to_vec(limit)));
}

INLINE sums bias_of(sums prior, sums gamma, sums posterior) {
    return to_sums((1 - to_vec(gamma)) * to_vec(prior) + to_vec(gamma) * to_vec(posterior));
}

/* Updates a variable as the fixed `exchange` above does. Floating-point sums depend on their order,
 * so this adds in the same order as the reference. */
INLINE uint64_t exchange(sums *bias, vec *messages, size_t degree, vec *spare) {
    vec total = to_vec(*bias), after = messages[degree - 1];
    UNROLL
    for (size_t k = 0; k < degree; k++) {
        spare[k] = total;
        total += messages[k];
    }
    messages[degree - 1] = spare[degree - 1];
    UNROLL
    for (size_t done = 1; done < degree; done++) {
        const size_t k = degree - 1 - done;
        const vec received = messages[k];
        messages[k] = spare[k] + after;
        after += received;
    }
    *bias = to_sums(total);
    return not_positive(total);
}
#endif

INLINE sums average_after(const qb_cpu_layout *layout, sums average, sums posterior) {
    return bias_of(average, splat_sums(*(const sum_number *)layout->average_share), posterior);
}

/* A variable's prior in a shot's own row. The row is `restrict`, so that loops read its step once.
 */
INLINE number own_prior(const uint32_t *restrict row, qb_prior_layout layout, size_t variable) {
#if FIXED
    (void)layout;
    return (number)qb_own_fixed_prior(row, variable);
#else
    return ((const number *)(row + layout.floats_at))[variable];
#endif
}

INLINE sum_number scale_at(const qb_cpu_layout *layout, uint32_t iteration) {
    return ((const sum_number *)layout->scales)[qb_min(iteration, QB_SCALE_STEPS - 1)];
}

#endif
