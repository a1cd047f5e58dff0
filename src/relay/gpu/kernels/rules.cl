/* The steps of min-sum and Relay-BP that both kernels take on words in registers. */

typedef struct Minima {
    word smallest,
        second; /* The two smallest magnitudes so far, in the form that word_magnitude gives. */
    /* The xor of the messages' signs. Where LEAST_MULTIPLIES_SIGNS, the sign of `smallest` carries
     * it too. */
    word parity;
} Minima;

INLINE void absorb_magnitude(Minima *minima, word magnitude) {
    const word smallest = least_magnitude(minima->smallest, magnitude);
    /* The xor of two magnitudes with the smaller of them is the larger, which saves a maximum. */
    minima->second = least_magnitude(minima->second, minima->smallest ^ magnitude ^ smallest);
    minima->smallest = smallest;
}

INLINE void absorb(Minima *minima, word message) {
    absorb_magnitude(minima, word_magnitude(message));
}

INLINE word scaled(word scale, word answer) {
    return SCALING == QB_UNSCALED ? answer : multiply(scale, answer);
}

INLINE word current_scale(GLOBAL const word *scales, const u32 *iterations_run) {
    word scale = SCALE;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        if (SCALING == QB_SCALED_BY_ITERATION) {
            const u32 run = iterations_run[lane];
            scale = word_insert(scale, lane, scales[run < LAST_SCALE ? run : LAST_SCALE], 0);
        }
    return scale;
}

/* Returns `from`, moved by `share` of the way toward the clamped posterior. */
INLINE operand drawn_toward(word posterior, word from, word share) {
    const word memory = clamp_magnitude(posterior, POSTERIOR_LIMIT);
#if LANES == 2
    const operand way = operand_subtract(operand_of(memory), operand_of(from));
    return operand_add(operand_of(from), rounded_product(operand_of(share), way));
#else
    return word_add(multiply(word_subtract(ONE, share), from), multiply(share, memory));
#endif
}

INLINE operand bias_of(word prior, word gamma, word posterior) {
    return HAS_MEMORY ? drawn_toward(posterior, prior, gamma) : operand_of(prior);
}

INLINE word average_with(word posterior, word average) {
    return word_of(drawn_toward(posterior, average, AVERAGE_SHARE));
}

#if LANES == 2
/* A bias and this many fixed-point messages still sum to at most 2048. */
#define MOST_EXACT_TERMS 11

/* A total past 1024 saturates every outgoing message and the posterior, so clamping it there
 * changes no result, and keeps it exact as a half float. */
INLINE float saturated(float total) {
    return total > 1024 ? 1024 : total < -1024 ? -1024 : total;
}

INLINE float sum_widely(word bias, const word *messages, int degree, int lane) {
    float total = word_to_float(bias, lane);
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            total += word_to_float(messages[k], lane);
    return saturated(total);
}

/* Updates a variable: replaces each message by the bias plus the other messages, and returns the
 * posterior, which is the sum of all. */
INLINE word exchange(operand bias, word *messages, int degree) {
    operand total = bias;
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            total = operand_add(total, operand_of(messages[k]));
    if (degree > MOST_EXACT_TERMS)
        total = operand_of(word_from_floats(sum_widely(word_of(bias), messages, degree, 0),
                                            sum_widely(word_of(bias), messages, degree, 1)));
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree)
            messages[k] = word_of(operand_subtract(total, operand_of(messages[k])));
    return word_of(total);
}
#else
/* Updates a variable as the fixed `exchange` above does. Floating-point sums depend on their order,
 * so this adds in the same order as the reference. */
INLINE word exchange(word bias, word *messages, int degree) {
    word before[MAX_DEGREE], total = bias, after = 0;
    UNROLL
    for (int k = 0; k < MAX_DEGREE; k++)
        if (k < degree) {
            before[k] = total;
            total = word_add(total, messages[k]);
        }
    UNROLL
    for (int k = MAX_DEGREE - 1; k >= 0; k--)
        if (k < degree) {
            const word received = messages[k];
            messages[k] = k == degree - 1 ? before[k] : word_add(before[k], after);
            after = k == degree - 1 ? received : word_add(after, received);
        }
    return total;
}
#endif
