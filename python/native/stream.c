/* Streams, and a decoder's rounds. A call that may decode releases the GIL. */
#include "interruptible.h"
#include "results.h"

#include "base/bits.h"

static const char CAPSULE_NAME[] = "qbaton.stream";

static int convert_stream(PyObject *capsule, qb_stream **stream) {
    *stream = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    return *stream != NULL;
}

static void free_stream(PyObject *capsule) {
    qb_stream_free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

static PyObject *windows(PyObject *Py_UNUSED(module), PyObject *capsule) {
    qb_decoder *decoder;
    if (!convert_decoder(capsule, &decoder))
        return NULL;
    return Py_BuildValue("nn", qb_decoder_window(decoder), qb_decoder_commit(decoder));
}

static PyObject *detector_rounds(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    const qb_model *model;
    PyObject *array;
    if (!PyArg_ParseTuple(arguments, "O&O&O", convert_decoder, &decoder, convert_model, &model,
                          &array))
        return NULL;
    borrowed held = {0};
    uint32_t *rounds =
        borrow(&held, array, qb_model_num_detectors(model) * sizeof *rounds, PyBUF_WRITABLE);
    const qb_status status = held.failed ? QB_OK : qb_decoder_detector_rounds(decoder, rounds);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *open_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    size_t count;
    if (!PyArg_ParseTuple(arguments, "O&n", convert_decoder, &decoder, &count))
        return NULL;
    qb_stream *stream;
    interruptible call;
    release_gil(&call);
    const qb_status status = qb_stream_open(decoder, count, &stream);
    retake_gil(&call);
    if (status != QB_OK)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(stream, CAPSULE_NAME, free_stream);
    if (!capsule)
        qb_stream_free(stream);
    return capsule;
}

static PyObject *stream_state(PyObject *Py_UNUSED(module), PyObject *capsule) {
    qb_stream *stream;
    if (!convert_stream(capsule, &stream))
        return NULL;
    return Py_BuildValue("nnn", qb_stream_round_size(stream), qb_stream_last_round_size(stream),
                         qb_stream_committed_rounds(stream));
}

static PyObject *push_round(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_stream *stream;
    size_t count, detectors;
    PyObject *array;
    int is_last;
    if (!PyArg_ParseTuple(arguments, "O&nOnp", convert_stream, &stream, &count, &array, &detectors,
                          &is_last))
        return NULL;
    borrowed held = {0};
    const uint8_t *events = borrow(&held, array, count * qb_bytes_for(detectors), PyBUF_SIMPLE);
    interruptible call;
    release_gil(&call);
    const qb_status status =
        held.failed ? QB_OK
                    : (is_last ? qb_stream_finish : qb_stream_push)(stream, events, detectors);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *read_stream(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_stream *stream;
    const qb_model *model;
    size_t count;
    PyObject *arrays;
    if (!PyArg_ParseTuple(arguments, "O&O&nO!", convert_stream, &stream, convert_model, &model,
                          &count, &PyDict_Type, &arrays))
        return NULL;
    borrowed held = {0};
    const qb_results results = borrow_results(&held, arrays, model, count);
    return give_back(&held, held.failed ? QB_OK : qb_stream_read(stream, &results))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *reset_stream(PyObject *Py_UNUSED(module), PyObject *capsule) {
    qb_stream *stream;
    if (!convert_stream(capsule, &stream))
        return NULL;
    qb_stream_reset(stream);
    return Py_NewRef(Py_None);
}

PyMethodDef STREAM_FUNCTIONS[] = {
    {"windows", windows, METH_O},
    {"detector_rounds", detector_rounds, METH_VARARGS},
    {"open_stream", open_stream, METH_VARARGS},
    {"stream_state", stream_state, METH_O},
    {"push_round", push_round, METH_VARARGS},
    {"read_stream", read_stream, METH_VARARGS},
    {"reset_stream", reset_stream, METH_O},
    {0},
};
