/* qbaton._native exposes the C library as plain functions on capsules and buffers, and
 * python/qbaton/_native.pyi describes them. The package in python/qbaton checks and converts the
 * users' arrays. This module checks the arrays' sizes again, so that a mistake in the Python code
 * cannot corrupt memory.
 *
 * Every file includes this header first, since Python.h must come before any standard header. */
#ifndef QB_NATIVE_BINDING_H
#define QB_NATIVE_BINDING_H

/* One build serves every Python from 3.11 on, except the free-threaded ones, which have no limited
 * API and so need a build each. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030b0000
#endif

/* Newer headers get two things wrong for 3.11, so every build refuses them. A "#" format such as
 * "s#" works on 3.11 only through PY_SSIZE_T_CLEAN, which headers ignore from 3.13 on, and which is
 * therefore left undefined. Some headers' Py_RETURN macros leave out a reference that 3.11 needs:
 * return Py_NewRef(Py_None) or PyBool_FromLong instead. */
#include <Python.h>
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE

#include "qbaton.h"

#include <stdbool.h>

/* Each file lists its own functions, and module.c adds them to the module. */
extern PyMethodDef ARRAY_FUNCTIONS[], BACKEND_FUNCTIONS[], DECODER_FUNCTIONS[], FAILURE_FUNCTIONS[],
    MODEL_FUNCTIONS[], OPTION_FUNCTIONS[], RESULT_FUNCTIONS[], STREAM_FUNCTIONS[],
    VECTOR_FUNCTIONS[];

/* Raises the exception for a failed status, with qb_last_error() as its message. Returns NULL. */
PyObject *raise_status(qb_status status);

/* Appends `item` to `*list`, and releases the item. If the item is NULL or the append fails, this
 * frees the list and sets it to NULL, which leaves the exception for the caller to return. */
static inline void append_or_clear(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

/* Parses a function's only argument, a str or bytes, in place of the format "s#". */
static inline bool parse_text(PyObject *arguments, const char **text, Py_ssize_t *length) {
    PyObject *object;
    if (!PyArg_ParseTuple(arguments, "O", &object))
        return false;
    if (!PyUnicode_Check(object))
        return PyBytes_AsStringAndSize(object, (char **)text, length) == 0;
    *text = PyUnicode_AsUTF8AndSize(object, length);
    return *text != NULL;
}

/* Converters for the "O&" format of PyArg_ParseTuple. The first two take capsules.
 * convert_options takes a tuple of encoded options, and makes options that the caller frees. */
int convert_model(PyObject *capsule, const qb_model **model);
int convert_decoder(PyObject *capsule, qb_decoder **decoder);
int convert_options(PyObject *encoded, qb_options **options);

#endif
