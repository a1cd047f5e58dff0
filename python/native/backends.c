/* Finds out which back ends can run on this machine. */
#include "binding.h"

#include "api/backend.h"

#include <string.h>

static bool can_run(const char *name) {
    return qb_backend_probe(name, NULL, 0) == QB_OK;
}

static bool has_usable_gpu(const char *name) {
    const qb_backend *backend = qb_backend_named(qb_span_of(name));
    return backend->driver && backend->driver->find_gpu() == QB_GPU_USABLE;
}

/* The tests may load a driver, which is slow, so they run without the GIL. */
static bool passes(bool (*test)(const char *name), const char *name) {
    PyThreadState *thread = PyEval_SaveThread();
    const bool passed = test(name);
    PyEval_RestoreThread(thread);
    return passed;
}

static PyObject *available_backends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *names = PyList_New(0);
    for (size_t k = 0; names && qb_backend_at(k); k++)
        if (passes(can_run, qb_backend_at(k)))
            append_or_clear(&names, PyUnicode_FromString(qb_backend_at(k)));
    return names;
}

static PyObject *first_gpu_backend(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    for (size_t k = 0; qb_backend_at(k); k++)
        if (passes(has_usable_gpu, qb_backend_at(k)))
            return PyUnicode_FromString(qb_backend_at(k));
    return Py_NewRef(Py_None);
}

static PyObject *describe_devices(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return NULL;
    char lines[8192];
    PyThreadState *thread = PyEval_SaveThread();
    const qb_status status = qb_backend_probe(name, lines, sizeof lines);
    PyEval_RestoreThread(thread);
    return status == QB_OK ? PyUnicode_DecodeUTF8(lines, (Py_ssize_t)strlen(lines), "replace")
                           : raise_status(status);
}

PyMethodDef BACKEND_FUNCTIONS[] = {
    {"available_backends", available_backends, METH_NOARGS},
    {"describe_devices", describe_devices, METH_VARARGS},
    {"first_gpu_backend", first_gpu_backend, METH_NOARGS},
    {0},
};
