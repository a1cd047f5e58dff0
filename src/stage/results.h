/* The table of result fields as data, for code that treats all of qb_results' arrays alike. */
#ifndef QB_STAGE_RESULTS_H
#define QB_STAGE_RESULTS_H

#include "model/model.h"
#include "stage/fields.h"

typedef enum qb_field_type {
    QB_TYPE_BITS,
    QB_TYPE_FLAG,
    QB_TYPE_COUNT,
    QB_TYPE_REAL
} qb_field_type;
typedef enum qb_field_extent { QB_PER_SHOT, QB_PER_OBSERVABLE, QB_PER_ERROR } qb_field_extent;

typedef struct qb_field {
    const char *name;
    qb_field_type type;
    qb_field_extent extent;
    size_t entry_bytes;
    size_t offset; /* The place of the field's pointer in qb_results. */
} qb_field;

extern const qb_field QB_FIELDS[QB_NUM_FIELDS];

/* The entries that one shot has in the field. Packed bits count one each. */
size_t qb_field_entries(const qb_field *field, const qb_model *model);

/* The bytes that one shot takes in the field's array. */
size_t qb_field_bytes(const qb_field *field, const qb_model *model);

/* The field's array in `results`, which is NULL if the field is not wanted. */
void *qb_field_array(const qb_field *field, const qb_results *results);
void qb_field_set_array(const qb_field *field, qb_results *results, void *array);

#endif
