/* Makes models, and samples shots from them. */
#include "arrays.h"
#include "interruptible.h"

#include "base/bits.h"
#include "sample/sampler.h"

static const char CAPSULE_NAME[] = "qbaton.model";

int convert_model(PyObject *capsule, const qb_model **model) {
    *model = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    return *model != NULL;
}

static void free_model(PyObject *capsule) {
    qb_model_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* Hands the model over to a new capsule, and returns the capsule and the model's sizes. */
static PyObject *wrap_model(qb_model *model) {
    PyObject *capsule = PyCapsule_New(model, CAPSULE_NAME, free_model);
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
    if (!parse_text(arguments, &text, &length))
        return NULL;
    qb_model *model;
    interruptible call;
    release_gil(&call);
    const qb_status status = qb_model_from_dem(text, (size_t)length, &model);
    retake_gil(&call);
    return status == QB_OK ? wrap_model(model) : raise_status(status);
}

/* `parts` is a tuple of the row count, the column count, the column starts and the row indices. */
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
    interruptible call;
    release_gil(&call);
    const qb_status status =
        held.failed ? QB_OK : qb_model_from_matrices(&checks, priors, &observables, &model);
    retake_gil(&call);
    return give_back(&held, status) ? wrap_model(model) : NULL;
}

static PyObject *sample(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const qb_model *model;
    PyObject *shot_array, *observable_array;
    unsigned long long seed, first;
    size_t count;
    double boost;
    if (!PyArg_ParseTuple(arguments, "O&KKndOO", convert_model, &model, &seed, &first, &count,
                          &boost, &shot_array, &observable_array))
        return NULL;
    borrowed held = {0};
    uint8_t *shots =
        borrow(&held, shot_array, count * qb_bytes_for(model->num_detectors), PyBUF_WRITABLE);
    uint8_t *observables = borrow(&held, observable_array,
                                  count * qb_bytes_for(model->num_observables), PyBUF_WRITABLE);
    interruptible call;
    release_gil(&call);
    const qb_status status =
        held.failed ? QB_OK
                    : qb_sample_boosted(model, boost, seed, first, count, shots, observables);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef MODEL_FUNCTIONS[] = {
    {"model_from_dem", model_from_dem, METH_VARARGS},
    {"model_from_matrices", model_from_matrices, METH_VARARGS},
    {"sample", sample, METH_VARARGS},
    {0},
};
