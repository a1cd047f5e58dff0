/* The one table of the result fields that a user can ask for. The host, the kernel that writes
 * results on a device, the self-test and Python all work from it. This file is portable. */
#ifndef QB_STAGE_FIELDS_H
#define QB_STAGE_FIELDS_H

#include "base/double_view.h"
#include "stage/record.h"

/* A variable's posterior in a record, in message steps. */
INLINE double qb_record_posterior(GLOBAL const u32 *posteriors, u32 precision, u64 variable) {
    if (precision == QB_FIXED)
        return ((GLOBAL const short *)posteriors)[variable];
    if (precision == QB_FLOAT32)
        return ((GLOBAL const float *)posteriors)[variable];
    return ((GLOBAL const double *)posteriors)[variable];
}

INLINE void qb_set_posterior(GLOBAL u32 *posteriors, u32 precision, u64 variable, double steps) {
    if (precision == QB_FIXED)
        ((GLOBAL short *)posteriors)[variable] = (short)steps;
    else if (precision == QB_FLOAT32)
        ((GLOBAL float *)posteriors)[variable] = (float)steps;
    else
        ((GLOBAL double *)posteriors)[variable] = steps;
}

/* The posterior that the user sees for the error that stands for a variable. An `inverted` error
 * has p > 1/2. A zero is always +0, because the sign of a zero differs between back ends. */
INLINE double qb_error_posterior(double steps, double steps_per_unit, bool inverted) {
    const double llr = steps / steps_per_unit;
    return llr == 0 ? 0 : inverted ? -llr : llr;
}

INLINE double qb_gap_in_nats(u32 gap) {
    const qb_double_view infinity = {0x7ff0000000000000UL};
    return gap == QB_NO_RIVAL ? infinity.value : (double)gap / QB_WEIGHT_UNITS;
}

/* A field's name is that of its member of qb_results.
 *   ROW(name, type, extent)    has an entry for each observable or error of a shot.
 *   NUMBER(name, type, value)  has one entry for a shot, and `value` computes it from `record`. */
#define QB_RESULT_FIELDS(ROW, NUMBER)                                                              \
    ROW(observables, BITS, QB_PER_OBSERVABLE)                                                      \
    ROW(errors, BITS, QB_PER_ERROR)                                                                \
    ROW(posteriors, REAL, QB_PER_ERROR)                                                            \
    NUMBER(converged, FLAG, record[QB_RECORD_CONVERGED])                                           \
    NUMBER(iterations, COUNT, record[QB_RECORD_ITERATIONS])                                        \
    NUMBER(legs, COUNT, record[QB_RECORD_LEGS])                                                    \
    NUMBER(weight, REAL, (double)qb_record_weight(record) / QB_WEIGHT_UNITS)                       \
    NUMBER(solutions, COUNT, record[QB_RECORD_SOLUTIONS])                                          \
    NUMBER(gap, REAL, qb_gap_in_nats(record[QB_RECORD_GAP]))

/* The C type of each of the table's types. BITS are packed. */
typedef u8 qb_entry_BITS;
typedef u8 qb_entry_FLAG;
typedef u32 qb_entry_COUNT;
typedef double qb_entry_REAL;

#define QB_FIELD_INDEX(name, type, more) QB_FIELD_##name,
enum { QB_RESULT_FIELDS(QB_FIELD_INDEX, QB_FIELD_INDEX) QB_NUM_FIELDS };

#endif
