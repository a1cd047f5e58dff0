/* Makes decoders and runs them, with the GIL released. */
#include "interruptible.h"
#include "results.h"

#include "base/bits.h"

static const char CAPSULE_NAME[] = "qbaton.decoder";

static int convert_decoder(PyObject *capsule, qb_decoder **decoder) {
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
    return Py_BuildValue("Nsszz", capsule, qb_decoder_backend(decoder),
                         qb_decoder_device_name(decoder), qb_decoder_kernel_shape(decoder),
                         qb_decoder_fallback_reason(decoder));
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

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    const qb_model *model;
    int on_device;
    size_t count;
    PyObject *shot_array, *result_arrays;
    if (!PyArg_ParseTuple(arguments, "O&O&pnOO!", convert_decoder, &decoder, convert_model, &model,
                          &on_device, &count, &shot_array, &PyDict_Type, &result_arrays))
        return NULL;
    borrowed held = {.on_device = on_device};
    const uint8_t *shots = borrow(
        &held, shot_array, count * qb_bytes_for(qb_model_num_detectors(model)), PyBUF_SIMPLE);
    const qb_results results = borrow_results(&held, result_arrays, model, count);

    interruptible call;
    release_gil(&call);
    qb_decoder_set_progress(decoder, check_signals, &call);
    const qb_status status = held.failed ? QB_OK
                             : on_device ? qb_decode_on_device(decoder, shots, count, &results)
                                         : qb_decode_detailed(decoder, shots, count, &results);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *count_failures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    unsigned long long seed, first;
    size_t count;
    qb_counts counts = {.size = sizeof counts};
    PyObject *failing;
    if (!PyArg_ParseTuple(arguments, "O&KKnnO", convert_decoder, &decoder, &seed, &first, &count,
                          &counts.failing_capacity, &failing))
        return NULL;
    borrowed held = {0};
    counts.failing_shots =
        borrow(&held, failing, counts.failing_capacity * sizeof(uint64_t), PyBUF_WRITABLE);

    interruptible call;
    release_gil(&call);
    qb_decoder_set_progress(decoder, check_signals, &call);
    const qb_status status =
        held.failed ? QB_OK : qb_count_failures(decoder, seed, first, count, &counts);
    retake_gil(&call);
    return give_back(&held, status) ? Py_BuildValue("KKK", (unsigned long long)counts.failures,
                                                    (unsigned long long)counts.unconverged,
                                                    (unsigned long long)counts.unconverged_failures)
                                    : NULL;
}

PyMethodDef DECODER_FUNCTIONS[] = {
    {"create_decoder", create_decoder, METH_VARARGS},
    {"decode", decode, METH_VARARGS},
    {"count_failures", count_failures, METH_VARARGS},
    {0},
};
