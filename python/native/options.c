/* Passes options to the library, and describes the table of src/api/option_table.h to Python. */
#include "arrays.h"

#include "api/option_table.h"
#include "api/recipe.h"

/* An encoded option is (name, text), or (name, doubles, rows, columns) for a table. */
static bool set_option(qb_options *options, PyObject *encoded) {
    const char *name, *text;
    PyObject *table;
    size_t rows, columns;
    borrowed held = {0};
    if (PyTuple_Size(encoded) == 2)
        return PyArg_ParseTuple(encoded, "ss", &name, &text) &&
               give_back(&held, qb_options_set(options, name, text));
    if (!PyArg_ParseTuple(encoded, "sOnn", &name, &table, &rows, &columns))
        return false;
    const double *values = borrow(&held, table, rows * columns * sizeof(double), PyBUF_SIMPLE);
    return give_back(
        &held, held.failed ? QB_OK : qb_options_set_table(options, name, values, rows, columns));
}

int convert_options(PyObject *encoded, qb_options **options) {
    const Py_ssize_t count = PyTuple_Size(encoded);
    if (count < 0)
        return false;
    const qb_status status = qb_options_create(options);
    if (status != QB_OK) {
        raise_status(status);
        return false;
    }
    for (Py_ssize_t k = 0; k < count; k++)
        if (!set_option(*options, PyTuple_GetItem(encoded, k))) {
            qb_options_free(*options);
            return false;
        }
    return true;
}

static const char *subject_name(qb_option_subject subject) {
    switch (subject) {
    case QB_ABOUT_DECODING:
        return "decoding";
    case QB_ABOUT_MACHINE:
        return "machine";
    case QB_ABOUT_MEMORY:
        return "memory";
    case QB_ABOUT_EFFORT:
        return "effort";
    case QB_ABOUT_FALLBACK:
        return "fallback";
    case QB_ABOUT_ROUNDS:
        return "rounds";
    }
    return NULL;
}

static PyObject *describe_option(const qb_option *option) {
    PyObject *choices = PyList_New(0);
    for (size_t k = 0; choices && qb_option_choice(option, k); k++)
        append_or_clear(&choices, PyUnicode_FromString(qb_option_choice(option, k)));
    return Py_BuildValue("ssNNNdd", option->info.name, subject_name(option->subject), choices,
                         PyBool_FromLong(option->kind == QB_OPTION_TABLE),
                         PyBool_FromLong(option->kind == QB_OPTION_WHOLE), option->lowest,
                         option->highest);
}

static PyObject *option_table(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *rows = PyList_New(0);
    for (size_t id = 0; rows && id < OPTION_COUNT; id++)
        append_or_clear(&rows, describe_option(&QB_OPTIONS[id]));
    return rows;
}

static PyObject *python_value(const qb_options *options, option_id id, option_value value) {
    const qb_table *table = &options->tables[id];
    switch (QB_OPTIONS[id].kind) {
    case QB_OPTION_CHOICE:
    case QB_OPTION_BACKEND:
        return PyUnicode_FromString(qb_option_word_for(&QB_OPTIONS[id], value));
    case QB_OPTION_SWITCH:
        return PyBool_FromLong(value.whole != 0);
    case QB_OPTION_WHOLE:
        return PyLong_FromUnsignedLongLong(value.whole);
    case QB_OPTION_REAL:
        return PyFloat_FromDouble(value.real);
    case QB_OPTION_INTERVAL:
        return Py_BuildValue("[dd]", value.interval[0], value.interval[1]);
    case QB_OPTION_TABLE:
        return PyBytes_FromStringAndSize((const char *)table->values,
                                         table->rows * table->columns * sizeof(double));
    }
    return NULL;
}

static PyObject *describe_setting(const qb_options *options, option_id id) {
    option_value by_default;
    const bool has_default = qb_option_default(options, id, &by_default);
    const bool is_set = qb_option_is_set(options, id);
    const bool affects_answers = qb_option_affects_answers(options, id);
    const bool has_value = is_set || has_default || (affects_answers && QB_OPTIONS[id].canonical);
    return Py_BuildValue("sNNNN", QB_OPTIONS[id].info.name,
                         has_value ? python_value(options, id, qb_option_value(options, id))
                                   : Py_NewRef(Py_None),
                         has_default ? python_value(options, id, by_default) : Py_NewRef(Py_None),
                         PyBool_FromLong(is_set), PyBool_FromLong(affects_answers));
}

static PyObject *resolve_options(PyObject *Py_UNUSED(module), PyObject *encoded) {
    qb_options *options;
    if (!convert_options(encoded, &options))
        return NULL;
    const qb_status status = qb_options_resolve(options, &(qb_recipe){0});
    PyObject *settings = status == QB_OK ? PyList_New(0) : raise_status(status);
    for (option_id id = 0; settings && id < OPTION_COUNT; id++)
        if (qb_options_include(options, id))
            append_or_clear(&settings, describe_setting(options, id));
    qb_options_free(options);
    return settings;
}

PyMethodDef OPTION_FUNCTIONS[] = {
    {"option_table", option_table, METH_NOARGS},
    {"resolve_options", resolve_options, METH_O},
    {0},
};
