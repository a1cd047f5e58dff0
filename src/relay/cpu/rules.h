/* The algorithm's rules on vectors. Both kernels use them: one with a shot per lane, the other with
 * a check or a variable per lane. */
#ifndef QB_RELAY_CPU_RULES_H
#define QB_RELAY_CPU_RULES_H

#include "relay/cpu/layout.h"
#include "relay/cpu/simd.h"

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

/* What a check has heard so far. The sign of `signs` is the product of theirs. */
typedef struct minima {
    vec smallest, second, signs;
} minima;

/* What it says in return, before each receiver's own sign is taken out. */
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

/* `scale` is NULL for a scale of 1. */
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

/* A total past 1024 saturates every message and the posterior, so it can stop there. */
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

/* Replaces each message by the bias plus the others, and the bias by the sum of all. Returns the
 * lanes in which that is not positive. `spare` has room for the messages. */
INLINE uint64_t exchange(sums *bias, vec *messages, size_t degree, vec *spare) {
    (void)spare;
    const sums total = *bias = degree <= MOST_TERMS ? add_messages(*bias, messages, degree)
                                                    : add_very_many(*bias, messages, degree);
    /* Split into two bytes of one sign, the total can lose a message without being widened again:
     * if either step saturates, so does the true result. */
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

/* The same, in the reference's order of operations. */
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

INLINE sum_number scale_at(const qb_cpu_layout *layout, uint32_t iteration) {
    return ((const sum_number *)layout->scales)[qb_min(iteration, QB_SCALE_STEPS - 1)];
}

#endif
