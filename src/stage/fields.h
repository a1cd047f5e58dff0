/* The one table of the result fields that a user can ask for. The host, the kernel that writes
 * results on a device, the self-test and Python all work from it. This file is portable. */
#ifndef QB_STAGE_FIELDS_H
#define QB_STAGE_FIELDS_H

#include "stage/record.h"

typedef union qb_double_view {
    u64 bits;
    double value;
} qb_double_view;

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

#define QB_SKIP_FIELD(name, type, more)

/* The C type of each of the table's types. BITS are packed. */
typedef u8 qb_entry_BITS;
typedef u8 qb_entry_FLAG;
typedef u32 qb_entry_COUNT;
typedef double qb_entry_REAL;

#define QB_FIELD_INDEX(name, type, more) QB_FIELD_##name,
enum { QB_RESULT_FIELDS(QB_FIELD_INDEX, QB_FIELD_INDEX) QB_NUM_FIELDS };

#endif
