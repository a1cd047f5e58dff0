/* Turns the library's statuses into Python's exceptions. */
#include "binding.h"

/* Returns a new reference to the exception class for a status. The switch has no default, so that
 * the compiler warns when a status is added to qb_status but not here. */
static PyObject *exception_type(qb_status status) {
    switch (status) {
    case QB_ERROR_INVALID:
    case QB_ERROR_LIMIT:
        return Py_NewRef(PyExc_ValueError);
    case QB_ERROR_UNKNOWN_OPTION: /* Python raises TypeError for an unknown keyword argument. */
        return Py_NewRef(PyExc_TypeError);
    case QB_ERROR_MEMORY:
        return Py_NewRef(PyExc_MemoryError);
    case QB_ERROR_IO:
        return Py_NewRef(PyExc_OSError);
    case QB_ERROR_UNAVAILABLE:
    case QB_ERROR_UNSUPPORTED:
    case QB_ERROR_DEVICE:
    case QB_ERROR_CANCELLED:
    case QB_OK:
        break;
    }
    PyObject *module = PyImport_ImportModule("qbaton._errors");
    PyObject *type = module ? PyObject_GetAttrString(module, "BackendError") : NULL;
    Py_XDECREF(module);
    return type;
}

PyObject *raise_status(qb_status status) {
    if (status == QB_ERROR_CANCELLED)
        return NULL; /* The signal handler that cancelled the call has set its own exception. */
    PyObject *type = exception_type(status);
    if (type)
        PyErr_Format(type, "%s", qb_last_error()); /* "%s" tolerates bytes that are not UTF-8. */
    Py_XDECREF(type);
    return NULL;
}
