/* A precision's numbers as the GPU stores them: half floats for fixed, else floats or doubles. */
#ifndef QB_RELAY_GPU_SCALARS_H
#define QB_RELAY_GPU_SCALARS_H

#include "base/double_view.h"
#include "stage/stage.h"

#include <stddef.h>

/* A word is the value that the kernels compute on. It holds one number for each of this many shots,
 * and each shot's part of it is a lane. */
static inline size_t qb_word_lanes(qb_precision precision) {
    return precision == QB_FIXED ? 2 : 1;
}

static inline size_t qb_word_bytes(qb_precision precision) {
    return qb_word_lanes(precision) * qb_scalar_bytes(precision);
}

/* A half float is a float with a smaller exponent bias and fewer digits, so subtracting this and
 * shifting converts one. That is right only for zero and for the normal numbers that a half float
 * holds exactly, which are all that the fixed precision uses. */
enum { QB_HALF_REBIAS = (127 - 15) << 10 };

typedef union qb_float_view {
    float value;
    uint32_t bits;
} qb_float_view;

static inline uint64_t qb_scalar_encode(qb_precision precision, double value) {
    if (precision == QB_FLOAT64)
        return (qb_double_view){.value = value}.bits;
    const uint32_t bits = (qb_float_view){.value = (float)value}.bits;
    if (precision == QB_FLOAT32)
        return bits;
    const uint32_t magnitude = bits & 0x7fffffff;
    return magnitude ? (bits >> 16 & 0x8000) | ((magnitude >> 13) - QB_HALF_REBIAS) : 0;
}

/* Returns a word that has the value in every lane. */
static inline uint64_t qb_word_encode(qb_precision precision, double value) {
    return qb_scalar_encode(precision, value) * (precision == QB_FIXED ? 0x10001 : 1);
}

#endif
