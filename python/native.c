/* qbaton._native: the C interface as plain functions on capsules and buffers. The typed layer in
 * python/qbaton checks and converts the arrays; the sizes are checked again here for safety. */
#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "api/backend.h"
#include "sample/sampler.h"

#include <stdbool.h>

static const char MODEL[] = "qbaton.model", DECODER[] = "qbaton.decoder";

static PyObject *raise_status(qb_status status) {
    if (status == QB_ERROR_CANCELLED)
        return NULL; /* A signal handler has raised already. */
    PyObject *errors = PyImport_ImportModule("qbaton._errors");
    if (!errors)
        return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "exception_for", "iy", (int)status, qb_last_error());
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_DECREF(errors);
    return NULL;
}

/* The buffers that one call borrows. `failed` means that an exception is set. */
typedef struct borrowed {
    Py_buffer views[10];
    int count;
    bool failed, on_device;
} borrowed;

/* DLPack's DLTensor, with which the content of a capsule named "dltensor" starts. */
typedef struct dlpack_tensor {
    char *data;
    int32_t device_type, device, dimensions;
    uint8_t type, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

/* The typed layer made the array, so it is contiguous. The capsule is not consumed, and so keeps it
 * alive. */
static void *borrow_tensor(borrowed *held, PyObject *capsule, size_t bytes) {
    const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    size_t size = tensor ? tensor->bits / 8 : 0;
    for (int k = 0; tensor && k < tensor->dimensions; k++)
        size *= (size_t)tensor->shape[k];
    if (tensor && size != bytes)
        PyErr_Format(PyExc_ValueError, "expected a tensor of %zu bytes, not %zu", bytes, size);
    held->failed = !tensor || size != bytes;
    return held->failed || !bytes ? NULL : tensor->data + tensor->byte_offset;
}

/* None gives NULL. */
static void *borrow(borrowed *held, PyObject *object, size_t bytes, int flags) {
    if (held->failed || object == Py_None)
        return NULL;
    if (held->on_device)
        return borrow_tensor(held, object, bytes);
    Py_buffer *view = &held->views[held->count];
    held->failed = PyObject_GetBuffer(object, view, flags) != 0;
    if (held->failed)
        return NULL;
    held->count++;
    held->failed = (size_t)view->len != bytes;
    if (held->failed)
        PyErr_Format(PyExc_ValueError, "expected a buffer of %zu bytes, not %zd", bytes, view->len);
    return held->failed ? NULL : view->buf;
}

/* Returns whether the call that used the buffers succeeded. If not, an exception is set. */
static bool give_back(borrowed *held, qb_status status) {
    while (held->count)
        PyBuffer_Release(&held->views[--held->count]);
    if (!held->failed && status != QB_OK)
        raise_status(status);
    return !held->failed && status == QB_OK;
}

static void free_model(PyObject *capsule) {
    qb_model_free(PyCapsule_GetPointer(capsule, MODEL));
}

static PyObject *describe_model(qb_model *model) {
    PyObject *capsule = PyCapsule_New(model, MODEL, free_model);
    if (!capsule) {
        qb_model_free(model);
        return NULL;
    }
    return Py_BuildValue("Nnnnnn", capsule, qb_model_num_detectors(model),
                         qb_model_num_observables(model), qb_model_num_errors(model),
                         qb_model_num_variables(model), qb_model_num_edges(model));
}

static PyObject *model_from_dem(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(arguments, "s#", &text, &length))
        return NULL;
    qb_model *model;
    PyThreadState *thread = PyEval_SaveThread();
    const qb_status status = qb_model_from_dem(text, (size_t)length, &model);
    PyEval_RestoreThread(thread);
    return status == QB_OK ? describe_model(model) : raise_status(status);
}

static qb_sparse_matrix borrow_matrix(borrowed *held, PyObject *parts) {
    qb_sparse_matrix matrix = {0};
    PyObject *starts, *rows;
    held->failed = held->failed ||
                   !PyArg_ParseTuple(parts, "nnOO", &matrix.rows, &matrix.columns, &starts, &rows);
    if (!held->failed)
        matrix.column_starts =
            borrow(held, starts, (matrix.columns + 1) * sizeof(size_t), PyBUF_SIMPLE);
    if (matrix.column_starts)
        matrix.row_indices = borrow(
            held, rows, matrix.column_starts[matrix.columns] * sizeof(uint32_t), PyBUF_SIMPLE);
    return matrix;
}

static PyObject *model_from_matrices(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *check_parts, *prior_array, *observable_parts;
    if (!PyArg_ParseTuple(arguments, "O!OO!", &PyTuple_Type, &check_parts, &prior_array,
                          &PyTuple_Type, &observable_parts))
        return NULL;
    borrowed held = {0};
    const qb_sparse_matrix checks = borrow_matrix(&held, check_parts);
    const qb_sparse_matrix observables = borrow_matrix(&held, observable_parts);
    const double *priors =
        borrow(&held, prior_array, checks.columns * sizeof(double), PyBUF_SIMPLE);
    qb_model *model = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const qb_status status =
        held.failed ? QB_OK : qb_model_from_matrices(&checks, priors, &observables, &model);
    PyEval_RestoreThread(thread);
    return give_back(&held, status) ? describe_model(model) : NULL;
}

/* An option is (name, text) or (name, values, rows, columns). */
static bool set_option(qb_options *options, PyObject *option) {
    const char *name, *text;
    PyObject *table;
    size_t rows, columns;
    borrowed held = {0};
    if (PyTuple_Size(option) == 2)
        return PyArg_ParseTuple(option, "ss", &name, &text) &&
               give_back(&held, qb_options_set(options, name, text));
    if (!PyArg_ParseTuple(option, "sOnn", &name, &table, &rows, &columns))
        return false;
    const double *values = borrow(&held, table, rows * columns * sizeof(double), PyBUF_SIMPLE);
    return give_back(
        &held, held.failed ? QB_OK : qb_options_set_table(options, name, values, rows, columns));
}

static void free_decoder(PyObject *capsule) {
    qb_decoder_free(PyCapsule_GetPointer(capsule, DECODER));
}

static PyObject *describe_decoder(const qb_model *model, const qb_options *options) {
    qb_decoder *decoder;
    PyThreadState *thread = PyEval_SaveThread();
    const qb_status status = qb_decoder_create(model, options, &decoder);
    PyEval_RestoreThread(thread);
    if (status != QB_OK)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(decoder, DECODER, free_decoder);
    if (!capsule) {
        qb_decoder_free(decoder);
        return NULL;
    }
    return Py_BuildValue("Nsszz", capsule, qb_decoder_backend(decoder),
                         qb_decoder_device_name(decoder), qb_decoder_kernel_shape(decoder),
                         qb_decoder_fallback_reason(decoder));
}

/* NULL, with an exception set, if any is refused. */
static qb_options *options_from(PyObject *given) {
    qb_options *options;
    const qb_status status = qb_options_create(&options);
    if (status != QB_OK)
        return (qb_options *)raise_status(status);
    for (Py_ssize_t k = 0; k < PyTuple_Size(given); k++)
        if (!set_option(options, PyTuple_GetItem(given, k))) {
            qb_options_free(options);
            return NULL;
        }
    return options;
}

static PyObject *create_decoder(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *given;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyTuple_Type, &given))
        return NULL;
    const qb_model *model = PyCapsule_GetPointer(capsule, MODEL);
    qb_options *options = model ? options_from(given) : NULL;
    PyObject *result = options ? describe_decoder(model, options) : NULL;
    qb_options_free(options);
    return result;
}

static PyObject *list_defaults(const qb_options *options) {
    PyObject *defaults = PyDict_New();
    for (size_t k = 0; defaults && qb_option_at(k); k++) {
        PyObject *facts = Py_BuildValue("Nz", PyBool_FromLong(qb_options_include(options, k)),
                                        qb_options_default(options, k));
        if (!facts || PyDict_SetItemString(defaults, qb_option_at(k)->name, facts) != 0)
            Py_CLEAR(defaults);
        Py_XDECREF(facts);
    }
    return defaults;
}

static PyObject *check_options(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &given))
        return NULL;
    qb_options *options = options_from(given);
    if (!options)
        return NULL;
    qb_settings settings;
    const qb_status status = qb_options_resolve(options, &settings);
    PyObject *result = status == QB_OK ? list_defaults(options) : raise_status(status);
    qb_options_free(options);
    return result;
}

/* Lets Ctrl-C, and any other signal handler that raises, end a batch. */
static int check_signals(void *context, size_t Py_UNUSED(shots_done)) {
    PyThreadState **thread = context;
    PyEval_RestoreThread(*thread);
    const int raised = PyErr_CheckSignals();
    *thread = PyEval_SaveThread();
    return raised;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *decoder_capsule, *model_capsule, *shot_array, *out[9];
    size_t count;
    int on_device;
    if (!PyArg_ParseTuple(arguments, "OOpnOOOOOOOOOO", &decoder_capsule, &model_capsule, &on_device,
                          &count, &shot_array, &out[0], &out[1], &out[2], &out[3], &out[4], &out[5],
                          &out[6], &out[7], &out[8]))
        return NULL;
    qb_decoder *decoder = PyCapsule_GetPointer(decoder_capsule, DECODER);
    const qb_model *model = decoder ? PyCapsule_GetPointer(model_capsule, MODEL) : NULL;
    if (!model)
        return NULL;
    const size_t errors = qb_model_num_errors(model);
    borrowed held = {.on_device = on_device};
    const uint8_t *shots = borrow(
        &held, shot_array, count * qb_bytes_for(qb_model_num_detectors(model)), PyBUF_SIMPLE);
    qb_results results = {.size = sizeof results};
    results.observables = borrow(
        &held, out[0], count * qb_bytes_for(qb_model_num_observables(model)), PyBUF_WRITABLE);
    results.errors = borrow(&held, out[1], count * qb_bytes_for(errors), PyBUF_WRITABLE);
    results.posteriors = borrow(&held, out[2], count * errors * sizeof(double), PyBUF_WRITABLE);
    results.converged = borrow(&held, out[3], count, PyBUF_WRITABLE);
    results.iterations = borrow(&held, out[4], count * sizeof(uint32_t), PyBUF_WRITABLE);
    results.legs = borrow(&held, out[5], count * sizeof(uint32_t), PyBUF_WRITABLE);
    results.weight = borrow(&held, out[6], count * sizeof(double), PyBUF_WRITABLE);
    results.solutions = borrow(&held, out[7], count * sizeof(uint32_t), PyBUF_WRITABLE);
    results.gap = borrow(&held, out[8], count * sizeof(double), PyBUF_WRITABLE);

    PyThreadState *thread = PyEval_SaveThread();
    qb_decoder_set_progress(decoder, check_signals, &thread);
    const qb_status status = held.failed ? QB_OK
                                         : (on_device ? qb_decode_on_device : qb_decode_detailed)(
                                               decoder, shots, count, &results);
    PyEval_RestoreThread(thread);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *sample(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *shot_array, *observable_array;
    unsigned long long seed, first;
    size_t count;
    double boost;
    if (!PyArg_ParseTuple(arguments, "OKKndOO", &capsule, &seed, &first, &count, &boost,
                          &shot_array, &observable_array))
        return NULL;
    const qb_model *model = PyCapsule_GetPointer(capsule, MODEL);
    if (!model)
        return NULL;
    borrowed held = {0};
    uint8_t *shots =
        borrow(&held, shot_array, count * qb_bytes_for(model->num_detectors), PyBUF_WRITABLE);
    uint8_t *observables = borrow(&held, observable_array,
                                  count * qb_bytes_for(model->num_observables), PyBUF_WRITABLE);
    PyThreadState *thread = PyEval_SaveThread();
    const qb_status status =
        held.failed ? QB_OK
                    : qb_sample_boosted(model, boost, seed, first, count, shots, observables);
    PyEval_RestoreThread(thread);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *count_failures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *failing;
    unsigned long long seed, first;
    size_t count;
    qb_counts counts = {.size = sizeof counts};
    if (!PyArg_ParseTuple(arguments, "OKKnnO", &capsule, &seed, &first, &count,
                          &counts.failing_capacity, &failing))
        return NULL;
    qb_decoder *decoder = PyCapsule_GetPointer(capsule, DECODER);
    if (!decoder)
        return NULL;
    borrowed held = {0};
    counts.failing_shots =
        borrow(&held, failing, counts.failing_capacity * sizeof(uint64_t), PyBUF_WRITABLE);
    PyThreadState *thread = PyEval_SaveThread();
    qb_decoder_set_progress(decoder, check_signals, &thread);
    const qb_status status =
        held.failed ? QB_OK : qb_count_failures(decoder, seed, first, count, &counts);
    PyEval_RestoreThread(thread);
    return give_back(&held, status) ? Py_BuildValue("KKK", (unsigned long long)counts.failures,
                                                    (unsigned long long)counts.unconverged,
                                                    (unsigned long long)counts.unconverged_failures)
                                    : NULL;
}

static PyObject *available_backends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *names = PyList_New(0);
    for (size_t k = 0; names && qb_backend_at(k); k++) {
        PyThreadState *thread = PyEval_SaveThread();
        const qb_status status = qb_backend_probe(qb_backend_at(k), NULL, 0);
        PyEval_RestoreThread(thread);
        if (status != QB_OK)
            continue;
        PyObject *name = PyUnicode_FromString(qb_backend_at(k));
        if (!name || PyList_Append(names, name) != 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *has_usable_gpu(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name))
        return NULL;
    const qb_backend *backend = qb_backend_named(qb_span_of(name));
    PyThreadState *thread = PyEval_SaveThread();
    const bool usable = backend && backend->find_gpu && backend->find_gpu() == QB_GPU_USABLE;
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(usable);
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return PyUnicode_FromString(qb_version());
}

static PyObject *most_errors(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return PyLong_FromLong(QB_MAX_ERRORS);
}

static PyMethodDef METHODS[] = {
    {"model_from_dem", model_from_dem, METH_VARARGS, NULL},
    {"model_from_matrices", model_from_matrices, METH_VARARGS, NULL},
    {"create_decoder", create_decoder, METH_VARARGS, NULL},
    {"decode", decode, METH_VARARGS, NULL},
    {"sample", sample, METH_VARARGS, NULL},
    {"count_failures", count_failures, METH_VARARGS, NULL},
    {"available_backends", available_backends, METH_NOARGS, NULL},
    {"has_usable_gpu", has_usable_gpu, METH_VARARGS, NULL},
    {"check_options", check_options, METH_VARARGS, NULL},
    {"most_errors", most_errors, METH_NOARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "qbaton._native",
                             .m_methods = METHODS};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&MODULE);
}
