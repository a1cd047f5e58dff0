/* Writes one field of the user's results from a batch's records, on a device. An item is one entry
 * of the field, or one byte of a field of packed bits. host_results.c does the same on the host,
 * where it can skip the errors that a shot does not flip. device/operation.h explains operations
 * and their buffers.
 *
 *   tables  a qb_error_entry for each error, and then the packed offset of the observables
 *   input   the records
 *   output  the field's array */
#ifndef QB_STAGE_RESULTS_OPERATION_H
#define QB_STAGE_RESULTS_OPERATION_H

#include "device/kernels/buffers.h"
#include "stage/fields.h"

#define QB_STANDS_FOR_NO_VARIABLE 0xffffffffU

typedef struct qb_error_entry {
    double prior;
    u32 variable; /* The one that the error stands for in results. */
    u32 inverted; /* 1 if p > 1/2. */
} qb_error_entry;

typedef struct qb_results_numbers {
    double steps_per_unit;
    qb_record_layout layout;
    u32 field, items_per_shot, num_errors, precision;
} qb_results_numbers;

/* Each <field>_entry gives item `at` of one shot's row of a ROW in the table of fields. */

INLINE u8 observables_entry(const qb_results_numbers *numbers, GLOBAL const qb_error_entry *errors,
                            GLOBAL const u32 *record, u32 at) {
    GLOBAL const u8 *offset = (GLOBAL const u8 *)(errors + numbers->num_errors);
    return ((GLOBAL const u8 *)(record + QB_RECORD_OBSERVABLES))[at] ^ offset[at];
}

INLINE u8 errors_entry(const qb_results_numbers *numbers, GLOBAL const qb_error_entry *errors,
                       GLOBAL const u32 *record, u32 at) {
    GLOBAL const u32 *variables = record + numbers->layout.variables_at;
    u32 byte = 0;
    for (u32 k = 0; k < 8 && 8 * at + k < numbers->num_errors; k++) {
        const u32 variable = errors[8 * at + k].variable;
        const u32 flipped =
            variable != QB_STANDS_FOR_NO_VARIABLE && variables[variable / 32] >> variable % 32 & 1;
        byte |= (flipped ^ errors[8 * at + k].inverted) << k;
    }
    return (u8)byte;
}

INLINE double posteriors_entry(const qb_results_numbers *numbers,
                               GLOBAL const qb_error_entry *errors, GLOBAL const u32 *record,
                               u32 at) {
    const qb_error_entry error = errors[at];
    if (error.variable == QB_STANDS_FOR_NO_VARIABLE)
        return error.prior;
    return qb_error_posterior(qb_record_posterior(record + numbers->layout.posteriors_at,
                                                  numbers->precision, error.variable),
                              numbers->steps_per_unit, error.inverted);
}

#define QB_STORE_NUMBER(name, type, value)                                                         \
    if (numbers->field == QB_FIELD_##name)                                                         \
        ((GLOBAL qb_entry_##type *)buffers.output)[item] = (qb_entry_##type)(value);
#define QB_STORE_ROW(name, type, extent)                                                           \
    QB_STORE_NUMBER(name, type, name##_entry(numbers, errors, record, at))

INLINE void qb_results_item(const qb_results_numbers *numbers, qb_buffers buffers, u64 item) {
    GLOBAL const qb_error_entry *errors = (GLOBAL const qb_error_entry *)buffers.tables;
    GLOBAL const u32 *record =
        (GLOBAL const u32 *)buffers.input + item / numbers->items_per_shot * numbers->layout.words;
    const u32 at = (u32)(item % numbers->items_per_shot);
    QB_RESULT_FIELDS(QB_STORE_ROW, QB_STORE_NUMBER)
}

#endif
