#include "results.h"

#include "stage/results.h"

qb_results borrow_results(borrowed *held, PyObject *arrays, const qb_model *model, size_t count) {
    qb_results results = {.size = sizeof results};
    for (const qb_field *field = QB_FIELDS; field < QB_FIELDS + QB_NUM_FIELDS; field++) {
        PyObject *array = held->failed ? NULL : PyDict_GetItemString(arrays, field->name);
        const size_t bytes = count * qb_field_bytes(field, model);
        if (array)
            qb_field_set_array(field, &results, borrow(held, array, bytes, PyBUF_WRITABLE));
    }
    return results;
}

/* The dtype's name, which is the same in NumPy, CuPy and torch. */
static const char *dtype_name(qb_field_type type) {
    switch (type) {
    case QB_TYPE_BITS:
        return "uint8";
    case QB_TYPE_FLAG:
        return "bool";
    case QB_TYPE_COUNT:
        return "uint32";
    case QB_TYPE_REAL:
        return "float64";
    }
    return NULL;
}

static PyObject *describe_field(const qb_field *field, const qb_model *model) {
    const size_t columns = qb_field_bytes(field, model) / field->entry_bytes;
    PyObject *row_shape =
        field->extent == QB_PER_SHOT ? PyTuple_New(0) : Py_BuildValue("(n)", columns);
    PyObject *packed_bits = field->type == QB_TYPE_BITS
                                ? PyLong_FromSize_t(qb_field_entries(field, model))
                                : Py_NewRef(Py_None);
    return Py_BuildValue("ssNNN", field->name, dtype_name(field->type), row_shape, packed_bits,
                         PyBool_FromLong(field->extent == QB_PER_ERROR));
}

static PyObject *result_fields(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const qb_model *model;
    PyObject *fields = convert_model(capsule, &model) ? PyList_New(0) : NULL;
    for (size_t k = 0; fields && k < QB_NUM_FIELDS; k++)
        append_or_clear(&fields, describe_field(&QB_FIELDS[k], model));
    return fields;
}

PyMethodDef RESULT_FUNCTIONS[] = {{"result_fields", result_fields, METH_O}, {0}};
