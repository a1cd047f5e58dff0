/* Makes decoders and runs them, with the GIL released. */
#include "interruptible.h"
#include "results.h"

#include "base/bits.h"

static const char CAPSULE_NAME[] = "qbaton.decoder";

int convert_decoder(PyObject *capsule, qb_decoder **decoder) {
    *decoder = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    return *decoder != NULL;
}

static void free_decoder(PyObject *capsule) {
    qb_decoder_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* Hands the decoder over to a new capsule, and returns the capsule and where the decoder runs. */
static PyObject *wrap_decoder(qb_decoder *decoder) {
    PyObject *capsule = PyCapsule_New(decoder, CAPSULE_NAME, free_decoder);
    if (!capsule) {
        qb_decoder_free(decoder);
        return NULL;
    }
    return Py_BuildValue("Nsszzz", capsule, qb_decoder_backend(decoder),
                         qb_decoder_device_name(decoder), qb_decoder_kernel_shape(decoder),
                         qb_decoder_recipe(decoder), qb_decoder_fallback_reason(decoder));
}

static PyObject *create_decoder(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const qb_model *model;
    qb_options *options;
    /* The options come last, so that no later argument can fail and leak them. */
    if (!PyArg_ParseTuple(arguments, "O&O&", convert_model, &model, convert_options, &options))
        return NULL;
    qb_decoder *decoder;
    interruptible call;
    release_gil(&call);
    const qb_status status = qb_decoder_create(model, options, &decoder);
    retake_gil(&call);
    PyObject *result = status == QB_OK ? wrap_decoder(decoder) : raise_status(status);
    qb_options_free(options);
    return result;
}

/* `parts` is a tuple of the values, the bytes of one value, and the row starts and the errors,
 * which are None for dense priors. Sparse priors are on the host even if the other arrays are not.
 */
static qb_priors borrow_priors(borrowed *held, PyObject *parts, const qb_model *model,
                               size_t count) {
    qb_priors priors = {.size = sizeof priors};
    PyObject *values, *starts, *errors;
    size_t value_bytes, entries = count * qb_model_num_errors(model);
    held->failed =
        held->failed || !PyArg_ParseTuple(parts, "OnOO", &values, &value_bytes, &starts, &errors);
    if (held->failed)
        return priors;
    if (starts != Py_None) {
        held->on_device = false;
        priors.row_starts = borrow(held, starts, (count + 1) * sizeof(size_t), PyBUF_SIMPLE);
        entries = priors.row_starts ? priors.row_starts[count] : 0;
        priors.errors = borrow(held, errors, entries * sizeof(uint32_t), PyBUF_SIMPLE);
    }
    if (value_bytes == sizeof(float))
        priors.float_values = borrow(held, values, entries * sizeof(float), PyBUF_SIMPLE);
    else
        priors.values = borrow(held, values, entries * sizeof(double), PyBUF_SIMPLE);
    return priors;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    const qb_model *model;
    int on_device, prepares;
    size_t count;
    PyObject *shot_array, *result_arrays, *prior_parts;
    if (!PyArg_ParseTuple(arguments, "O&O&ppnOO!O", convert_decoder, &decoder, convert_model,
                          &model, &on_device, &prepares, &count, &shot_array, &PyDict_Type,
                          &result_arrays, &prior_parts))
        return NULL;
    borrowed held = {.on_device = on_device};
    const uint8_t *shots = borrow(
        &held, shot_array, count * qb_bytes_for(qb_model_num_detectors(model)), PyBUF_SIMPLE);
    const qb_results results = borrow_results(&held, result_arrays, model, count);
    const qb_priors *priors = prior_parts == Py_None
                                  ? NULL
                                  : (qb_priors[]){borrow_priors(&held, prior_parts, model, count)};

    interruptible call;
    release_gil(&call);
    qb_decoder_set_progress(decoder, check_signals, &call);
    __typeof__(qb_prepare) *const functions[2][2] = {
        {qb_decode_with_priors, qb_decode_on_device_with_priors},
        {qb_prepare, qb_prepare_on_device}};
    const qb_status status =
        held.failed ? QB_OK
                    : functions[prepares][on_device](decoder, shots, count, priors, &results);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_thread_check(PyObject *Py_UNUSED(module), PyObject *check) {
    PyObject *state = PyThreadState_GetDict();
    if (!state)
        return PyErr_NoMemory();
    return PyDict_SetItemString(state, THREAD_CHECK_KEY, check) == 0 ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef DECODER_FUNCTIONS[] = {
    {"set_thread_check", set_thread_check, METH_O},
    {"create_decoder", create_decoder, METH_VARARGS},
    {"decode", decode, METH_VARARGS},
    {0},
};
