#include "stage/results.h"

#include <string.h>

#define DESCRIBE_ROW(name, type, extent)                                                           \
    {#name, QB_TYPE_##type, extent, sizeof(qb_entry_##type), offsetof(qb_results, name)},
#define DESCRIBE_NUMBER(name, type, value) DESCRIBE_ROW(name, type, QB_PER_SHOT)

const qb_field QB_FIELDS[QB_NUM_FIELDS] = {QB_RESULT_FIELDS(DESCRIBE_ROW, DESCRIBE_NUMBER)};

/* The public header must spell the fields out for its readers, so it is checked against the table.
 */
#define CHECK_TYPE(name, type, more)                                                               \
    _Static_assert(_Generic((qb_results){0}.name, qb_entry_##type * : 1, default : 0),             \
                   "qb_results." #name " has another type than the table gives");
QB_RESULT_FIELDS(CHECK_TYPE, CHECK_TYPE)
_Static_assert(sizeof(qb_results) == sizeof(size_t) + QB_NUM_FIELDS * sizeof(void *),
               "qb_results has a member that the table lacks");

size_t qb_field_entries(const qb_field *field, const qb_model *model) {
    if (field->extent == QB_PER_SHOT)
        return 1;
    return field->extent == QB_PER_ERROR ? model->num_errors : model->num_observables;
}

size_t qb_field_bytes(const qb_field *field, const qb_model *model) {
    const size_t entries = qb_field_entries(field, model);
    return field->type == QB_TYPE_BITS ? qb_bytes_for(entries) : entries * field->entry_bytes;
}

void *qb_field_array(const qb_field *field, const qb_results *results) {
    void *array;
    memcpy(&array, (const char *)results + field->offset, sizeof array);
    return array;
}

void qb_field_set_array(const qb_field *field, qb_results *results, void *array) {
    memcpy((char *)results + field->offset, &array, sizeof array);
}
